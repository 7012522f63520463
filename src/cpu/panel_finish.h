/* From a panel's lanes to its outputs. */
#ifndef TSUM_CPU_PANEL_FINISH_H
#define TSUM_CPU_PANEL_FINISH_H

#include "cpu/walk.h"

/* Takes the arguments of tsum_sum_panel, once the workspace's lanes hold all the terms. */
void tsum_finish_panel(const tsum_walker *walker, const tsum_line *outputs, int64_t terms,
                       const int *lengths);

#endif
