/* Chooses the delimiter: the one under which the sample's rows yield numbers. */
#include "cli/message.h"
#include "cli/text/layout.h"

enum { SURVEY_ROWS = 200 };

/* What the sample looks like under one delimiter. */
typedef struct {
    char delimiter;
    int rows;         /* that it splits, and that hold a number */
    int whole_rows;   /* of those, the ones that are also a single number */
    int width;        /* of the first of them */
    bool uneven;      /* some other has another width */
    int header_width; /* of the last row above them all, or 0 */
    bool named;       /* a cell spells the name that -c gave */
    tsum_cursor first;
} survey;

static survey take_survey(tsum_text_layout *layout, char delimiter) {
    const tsum_text_column *named = tsum_named_column(layout);
    survey found = {.delimiter = delimiter};
    tsum_cursor cursor = layout->start;
    tsum_row *row = &layout->row;
    bool whole = delimiter == TSUM_WHOLE_LINES;
    if (!whole && !memchr(cursor.text.begin, delimiter, tsum_span_size(cursor.text))) return found;
    bool in_data = false;
    for (int i = 0; i < SURVEY_ROWS; i++) {
        tsum_cursor before = cursor;
        if (!tsum_next_filled_row(&cursor, delimiter, row)) break;
        tsum_join_names(layout, row);
        bool splits = whole || row->count > 1;
        found.named |= named && splits && tsum_has_name(row, named->choice.text);
        bool numeric = tsum_has_number(row);
        in_data |= numeric;
        if (!in_data && tsum_kind_at(row, 0) != TSUM_CELL_MISSING) found.header_width = row->count;
        if (!numeric || !splits) continue;
        if (found.rows++ == 0) {
            found.width = row->count;
            found.first = before;
        }
        found.whole_rows += tsum_is_numeric(tsum_kind_of(tsum_trim(row->text)));
        found.uneven |= row->count != found.width;
    }
    return found;
}

typedef enum { NO_CLUE, LIKELY, CERTAIN } certainty;

/* A line such as 1,234 may be one number or two columns. A currency sign ($1,234), or a flag or a
 * percent sign after a blank, proves that it is one number. A second kind of mark (1,234.5) or a
 * short first group (1,234,567) makes it likely.
 */
static certainty shows_single_numbers(tsum_text_layout *layout, const survey *split) {
    tsum_cursor cursor = split->first;
    tsum_row *row = &layout->row;
    tsum_number number;
    for (int i = 0; i < SURVEY_ROWS && tsum_next_filled_row(&cursor, TSUM_WHOLE_LINES, row); i++) {
        tsum_string cell = tsum_cell(row, 0);
        const char *separator = memchr(cell.begin, split->delimiter, tsum_span_size(cell));
        if (!separator || !tsum_has_reading(tsum_read_number(cell, &number))) continue;
        bool other_mark = false;
        for (const char *at = cell.begin; at < cell.end; at++)
            other_mark |= *at != *separator && (!tsum_is_graphic(*at) || strchr(".,'", *at));
        bool has_suffix = *separator == ' ' && !tsum_has_digit((tsum_string){separator, cell.end});
        if (number.currency || has_suffix) return CERTAIN;
        if (other_mark || (split->width > 2 && separator - cell.begin < 3)) return LIKELY;
    }
    return NO_CLUE;
}

/* Chooses between whole lines and columns when every line reads well either way, as 1,234 and
 * 1 234 do. */
static bool settle_tie(tsum_text_layout *layout, const survey *split) {
    const tsum_settings *settings = layout->settings;
    bool commas = split->delimiter == ',';
    layout->delimiter = TSUM_WHOLE_LINES;
    bool header_differs = split->header_width && split->header_width != split->width;
    if (settings->decimal_mark || header_differs) return true;
    certainty single = shows_single_numbers(layout, split);
    if (single == CERTAIN) return true;
    if (tsum_expects_columns(layout) && !single) {
        layout->delimiter = split->delimiter;
        return true;
    }
    tsum_cursor cursor = split->first;
    (void)tsum_next_filled_row(&cursor, TSUM_WHOLE_LINES, &layout->row);
    tsum_quoted line = tsum_quote(tsum_cell(&layout->row, 0));
    const char *as_columns = !single ? "-c NUMBER" : commas ? "-d , and -c" : "-d space and -c";
    if ((single || split->uneven) && !tsum_expects_columns(layout)) {
        TSUM_NOTE("reading %s as one number; if it is a row of columns, give %s", line.text,
                  as_columns);
        return true;
    }
    return TSUM_REFUSE_AT(layout->row.line,
                          "%s is ambiguous; give --decimal-point if the %s separates thousands, "
                          "%sor %s if it separates columns",
                          line.text, commas ? "comma" : "space",
                          commas ? "--decimal-comma if it is the decimal mark, " : "", as_columns);
}

/* Excel's first line, "sep=;". */
static char take_declared_delimiter(tsum_cursor *cursor) {
    static const char prefix[] = "sep=";
    const char *at = cursor->text.begin + (*cursor->text.begin == '"');
    if (tsum_span_size(cursor->text) <= sizeof prefix || strncmp(at, prefix, strlen(prefix)) != 0)
        return 0;
    at += strlen(prefix);
    if (!*at || !strchr(",;\t|:", *at) || !strchr("\"\r\n,;\t", at[1])) return 0;
    tsum_skip_line(cursor);
    return *at;
}

/* numpy.savetxt writes "# x y" just above its rows. If -c names one of those, this moves the start
 * past the "#", which makes the comment a header. */
static bool take_commented_header(tsum_text_layout *layout) {
    const tsum_text_column *named = tsum_named_column(layout);
    if (!named) return false;
    tsum_cursor header = layout->start;
    for (tsum_cursor at = header; !tsum_is_empty(at.text) && *at.text.begin == '#';
         tsum_skip_line(&at))
        header = at;
    if (tsum_is_empty(header.text) || strncmp(header.text.begin, "# ", 2) != 0) return false;
    header.text.begin++;
    tsum_cursor cursor = header;
    tsum_row *row = &layout->row;
    if (!tsum_next_filled_row(&cursor, TSUM_BLANKS, row) || !tsum_has_name(row, named->choice.text))
        return false;
    int width = row->count;
    if (!tsum_next_filled_row(&cursor, TSUM_BLANKS, row) || row->count != width ||
        tsum_count_cells(row, TSUM_CELL_PERCENT) != width)
        return false;
    layout->start = header;
    return true;
}

enum { TAB, SEMICOLON, BAR, COMMA, BLANKS, LINES, CANDIDATES };

/* A name or a number from -c rules out the delimiters that could not give that column. */
static void rule_out(survey *surveys, const tsum_text_layout *layout) {
    bool named = false;
    for (int i = 0; i < CANDIDATES; i++) named |= surveys[i].named;
    /* A line that is only the name may be a title, so it does not rule out the rare delimiters. */
    for (int i = 0; i < CANDIDATES; i++)
        if (named && !surveys[i].named && !(surveys[LINES].named && i < COMMA))
            surveys[i].rows = surveys[i].whole_rows = 0;
    for (int i = 0; i < layout->chosen; i++)
        if (layout->columns[i].choice.number > 1 || layout->key) surveys[LINES].rows = 0;
}

/* Whoever gives "-c a,b" probably wants two columns. It also matches the whole header line, and
 * then the row 1,2 would be read as 1.2. */
static bool check_one_name(const tsum_text_layout *layout, const survey *surveys) {
    const survey *comma = &surveys[COMMA];
    bool is_table = comma->rows && !comma->uneven && comma->header_width == comma->width &&
                    comma->rows >= surveys[LINES].rows;
    if (!is_table || !surveys[LINES].named || comma->named || layout->settings->decimal_mark)
        return true;
    return TSUM_REFUSE("-c takes one column each time, as does --by; if %s is one name, "
                       "give --decimal-comma or --decimal-point",
                       tsum_quote(tsum_span_of(tsum_named_column(layout)->choice.text)).text);
}

/* With no numbers to go by, the header decides. */
static char choose_by_header(const survey *surveys) {
    for (int i = 0; i < CANDIDATES; i++)
        if (surveys[i].named && (i != BLANKS || !surveys[LINES].named)) return surveys[i].delimiter;
    for (int i = 0; i < BLANKS; i++)
        if (surveys[i].header_width > 1) return surveys[i].delimiter;
    return TSUM_WHOLE_LINES;
}

static bool choose_among(tsum_text_layout *layout, const survey *surveys) {
    const tsum_settings *settings = layout->settings;
    const survey *comma = &surveys[COMMA];
    const survey *blanks = &surveys[BLANKS];
    const survey *rare = &surveys[TAB];
    for (int i = SEMICOLON; i < COMMA; i++)
        if (surveys[i].rows > rare->rows) rare = &surveys[i];
    int lines = surveys[LINES].rows;
    bool comma_header = comma->rows && comma->header_width >= comma->width;

    /* Commas also stand in numbers and in titles, so the rarer delimiters come first. */
    if (rare->rows && 2 * rare->rows >= comma->rows &&
        (rare->rows > lines || (tsum_expects_columns(layout) && rare->rows == lines)))
        layout->delimiter = rare->delimiter;
    else if (comma->rows > lines || (comma_header && settings->decimal_mark != ','))
        layout->delimiter = ',';
    else if (lines && comma->whole_rows == lines)
        return settle_tie(layout, comma);
    else if (lines && blanks->whole_rows == lines)
        return settle_tie(layout, blanks);
    /* Blanks split only if -c was given, or "5 million" would be summed as 5. */
    else if (blanks->rows > lines && tsum_expects_columns(layout))
        layout->delimiter = TSUM_BLANKS;
    else if (lines)
        layout->delimiter = TSUM_WHOLE_LINES;
    else
        layout->delimiter = choose_by_header(surveys);
    return true;
}

bool tsum_choose_delimiter(tsum_text_layout *layout) {
    static const char delimiters[CANDIDATES] = {'\t', ';', '|', ',', TSUM_BLANKS, TSUM_WHOLE_LINES};
    layout->delimiter = take_declared_delimiter(&layout->start);
    if (layout->settings->delimiter) layout->delimiter = layout->settings->delimiter;
    if ((!layout->delimiter || layout->delimiter == TSUM_BLANKS) && take_commented_header(layout))
        layout->delimiter = TSUM_BLANKS;
    if (layout->delimiter) return true;
    survey surveys[CANDIDATES];
    for (int i = 0; i < CANDIDATES; i++) surveys[i] = take_survey(layout, delimiters[i]);
    if (!check_one_name(layout, surveys)) return false;
    rule_out(surveys, layout);
    return choose_among(layout, surveys);
}
