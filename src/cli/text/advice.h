/* Refusals of a row, each with the option that would let it be read. */
#pragma once

#include "cli/text/table.h"

/* Always false. The reader's cell is no number. */
bool tsum_refuse_text(const tsum_table *table, const tsum_column_reader *reader);

/* Refuses a row whose cells may not be where they are looked for. */
bool tsum_check_width(const tsum_table *table, const tsum_row *row, const tsum_text_column *column);
