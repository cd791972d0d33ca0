/* The list of kinds. */
#include "kind.h"

static const filter_kind *const kinds[] = {
    [WINNOW_FILTER_NONE] = &winnow_kind_none,
    [WINNOW_FILTER_CLASSIC] = &winnow_kind_classic,
    [WINNOW_FILTER_BLOCKED] = &winnow_kind_blocked,
    [WINNOW_FILTER_SPLIT_BLOCK] = &winnow_kind_split_block,
    [WINNOW_FILTER_CUCKOO] = &winnow_kind_cuckoo,
    [WINNOW_FILTER_QUOTIENT] = &winnow_kind_quotient,
    [WINNOW_FILTER_FUSE] = &winnow_kind_fuse,
    [WINNOW_FILTER_RIBBON] = &winnow_kind_ribbon,
    [WINNOW_FILTER_COUNTING] = &winnow_kind_counting,
    [WINNOW_FILTER_SCALABLE] = &winnow_kind_scalable,
    [WINNOW_FILTER_GOLOMB] = &winnow_kind_golomb,
    [WINNOW_FILTER_COMPRESSED] = &winnow_kind_compressed,
    [WINNOW_FILTER_D_LEFT] = &winnow_kind_d_left,
    [WINNOW_FILTER_SPECTRAL] = &winnow_kind_spectral,
    [WINNOW_FILTER_BLOOMIER] = &winnow_kind_bloomier,
};

enum {
    KIND_COUNT = sizeof kinds / sizeof kinds[0]
};

const filter_kind *winnow_kind_find(winnow_filter_kind id) {
    return (unsigned)id < KIND_COUNT ? kinds[id] : NULL;
}

const char *winnow_filter_kind_name(winnow_filter_kind kind) {
    const filter_kind *found = winnow_kind_find(kind);
    return found != NULL ? found->name : NULL;
}

winnow_filter_status winnow_filter_kind_named(const char *name, winnow_filter_kind *kind) {
    for (size_t i = 0; name != NULL && kind != NULL && i < KIND_COUNT; i++) {
        if (strcmp(name, kinds[i]->name) == 0) {
            *kind = kinds[i]->id;
            return WINNOW_FILTER_OK;
        }
    }
    return WINNOW_FILTER_INVALID;
}
