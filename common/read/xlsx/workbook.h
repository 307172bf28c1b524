/* What a workbook's sheets have in common, and where in the package each of them is. */
#pragma once

#include "common/read/xlsx/merges.h"
#include "common/read/xlsx/shared_strings.h"
#include "common/read/xlsx/styles.h"

struct sheet {
    char *name, *path;
    bool hidden;
    struct merges merges; /* read only for the sheet that is the feed */
};

struct workbook {
    struct package package;
    struct sheet *sheets; /* in the order of their tabs */
    size_t sheet_count;
    struct styles styles;
    struct shared_strings strings;
    bool from_1904;          /* its dates count from 1904, not from 1900 */
    bool awaits_calculation; /* its writer left the formulas to the spreadsheet that opens it */
};

/* Fills a zeroed one, which then has a sheet and borrows `source`. Call workbook_free even on failure. */
MUST_CHECK bool workbook_open(struct workbook *workbook, struct source *source, struct waiter waiter,
                              struct error *err);
void workbook_free(struct workbook *workbook);
