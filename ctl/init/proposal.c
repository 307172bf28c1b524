#include "ctl/init/proposal.h"

#include <sys/param.h>

enum {
    MOST_COLUMNS = 1600, /* PostgreSQL's limit */
    NAME_BYTES = 63 - 6, /* likewise, less room for a number */
    MOST_FLATTENED = 40, /* an object with more members is a dictionary, not a record */
    LONGEST_KEY_BYTES = 255,
};

/* What follows "parent/" in `path`, or NULL if it does not start so. */
static const char *inside(const char *path, const char *parent)
{
    size_t length = strlen(parent);
    return strncmp(path, parent, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* Whether the field becomes one jsonb column, and not a column for each of its members. */
static bool is_document(const struct profile *profile, const struct field_profile *field)
{
    size_t members = 0, attributes = 0;
    for (size_t i = 0; i < profile->field_count && profile->shape != FEED_SINGLE; i++) {
        const char *rest = inside(profile->fields[i].name, field->name);
        members += rest && !strchr(rest, '/');
        attributes += rest && *rest == '@';
    }
    if (field->has_lists)
        return members || field->has_subtrees;
    return field->has_subtrees &&
           (!members || members > MOST_FLATTENED || (field->guess.any && members > attributes));
}

/* Whether an earlier column already imports this path as a part of its own value. */
static bool is_covered(const struct proposal *proposal, const struct field_profile *field)
{
    for (const struct proposed_column *column = proposal->columns;
         column < proposal->columns + proposal->count; column++) {
        const char *rest = inside(field->name, column->field->name);
        if (rest && (*rest != '@' || strcmp(column->type, "jsonb") == 0))
            return true;
    }
    return false;
}

static bool is_taken(const struct proposal *proposal, const char *name)
{
    static const char *const system[] = { "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid" };
    for (size_t i = 0; i < proposal->count; i++)
        if (proposal->columns[i].name && strcmp(proposal->columns[i].name, name) == 0)
            return true;
    return strings_has(&(struct strings){ (char **)system, COUNT_OF(system) }, name);
}

/* Whether it is a name such as "#3", which the fields of a feed without a header get. */
static bool is_place(const char *field)
{
    return *field == '#' && !field[1 + strspn(field + 1, "0123456789")];
}

static char *new_name(const struct proposal *proposal, const char *field, size_t place)
{
    CLEANUP(freep) char *stem = naming_snake_case(is_place(field) ? "" : field);
    stem[text_valid_length((struct text){ stem, strnlen(stem, NAME_BYTES) })] = '\0';
    char *name = *stem ? string_copy(stem) : string_format("column_%zu", place + 1);
    for (int number = 2; is_taken(proposal, name); number++) {
        free(name);
        name = string_format("%s_%d", *stem ? stem : "column", number);
    }
    return name;
}

/* "g:price" and "@id" also fit the columns price and id. */
static char *stored_name(const struct proposal *proposal, const struct table *table, const char *field)
{
    struct error ignored;
    const struct table_column *column = table_find_column(table, field, &ignored);
    if (!column && strchr(field, ':') && !strchr(field, '/'))
        column = table_find_column(table, strchr(field, ':') + 1, &ignored);
    return column && !column->generated && !is_taken(proposal, column->name) ? string_copy(column->name)
                                                                             : NULL;
}

static void add_column(struct proposal *proposal, const struct profile *profile, const struct table *table,
                       size_t place)
{
    const struct field_profile *field = &profile->fields[place];
    bool document = is_document(profile, field), is_tree = profile->shape != FEED_SINGLE;
    bool is_container = !field->guess.any && field->has_subtrees;
    if ((is_tree && is_covered(proposal, field)) || (!document && is_container) ||
        (!*field->name && !field->guess.any))
        return;
    bool by_place = !*field->name;
    for (size_t i = 0; i < profile->field_count; i++)
        by_place |= i != place && strcmp(profile->fields[i].name, field->name) == 0;
    struct proposed_column column = {
        field,
        table ? stored_name(proposal, table, field->name) : new_name(proposal, field->name, place),
        by_place ? string_format("#%zu", place + 1) : string_copy(field->name),
        .guessed = document ? (struct guessed_type){ .type = "jsonb" }
                            : guess_type(&field->guess, field->name, profile->point_is_usual),
    };
    column.type = string_format("%s%s", column.guessed.type, field->has_lists && !document ? "[]" : "");
    *APPEND(proposal->columns, proposal->count) = column;
}

static struct proposed_column *candidate_column(const struct proposal *proposal, size_t candidate)
{
    for (struct proposed_column *column = proposal->columns; column < proposal->columns + proposal->count;
         column++)
        if (column->field->candidate == candidate)
            return column;
    return NULL;
}

/* A quantity or a price is what changes, so it makes a bad key even where it is unique. */
static bool may_be_in_key(const struct proposed_column *column)
{
    return column && column->field->guess.any && column->field->guess.longest <= LONGEST_KEY_BYTES &&
           (strcmp(column->type, "text") == 0 || strcmp(column->type, "uuid") == 0 ||
            (strcmp(column->type, "bigint") == 0 && !column->field->candidate) ||
            (strcmp(column->type, "date") == 0 && !column->field->has_gaps));
}

/*
 * Adds candidates to the key, likeliest first, as long as each tells clearly more records apart. A barcode
 * with gaps may tell variants apart but should not start the key, so it may do that only in a second round.
 */
static bool add_parts(const struct proposal *proposal, const struct profile *profile, unsigned *key,
                      uint64_t *distinct, struct error *err)
{
    size_t candidates = profile->candidate_count;
    for (size_t turn = 0; turn < 2 * candidates && (!*key || *distinct < profile->rows); turn++) {
        size_t i = turn < candidates ? turn : turn - candidates;
        const struct proposed_column *column = candidate_column(proposal, i);
        uint64_t count = 0;
        if (!may_be_in_key(column))
            continue;
        bool is_optional = column->field->has_gaps && naming_is_barcode(column->field->name);
        if (turn < candidates ? is_optional && !*key : !is_optional)
            continue;
        if (!profile_distinct(profile, *key | 1U << i, &count, err))
            return false;
        /* A few repeats are the supplier's corrections, not another part of the key. */
        if (!*key || count > *distinct + profile->rows / 100) {
            *key |= 1U << i;
            *distinct = count;
        }
    }
    return true;
}

/* Builds a key with add_parts, and then drops each part that the others have made needless. */
static bool choose_new_key(struct proposal *proposal, const struct profile *profile, struct error *err)
{
    unsigned key = 0;
    uint64_t distinct = 0, count = 0;
    if (!add_parts(proposal, profile, &key, &distinct, err))
        return false;
    for (size_t i = profile->candidate_count; i-- > 0;) {
        unsigned without = key & ~(1U << i);
        if (without == key)
            continue;
        if (without && !profile_distinct(profile, without, &count, err))
            return false;
        if (without && count == distinct)
            key = without;
        else
            candidate_column(proposal, i)->in_key = true;
    }
    proposal->repeats = key ? profile->rows - distinct : 0;
    if (!key)
        proposal->columns[0].in_key = true;
    return true;
}

/*
 * Leaves out identity and serial columns. The supplier's ids are not the table's own, and as a key they
 * would overwrite whichever rows have those numbers.
 */
static void withhold_automatic(struct proposal *proposal, const struct table *table)
{
    struct error ignored;
    for (struct proposed_column *column = proposal->columns; column < proposal->columns + proposal->count;
         column++) {
        column->is_withheld = column->name && table_find_column(table, column->name, &ignored)->automatic;
        if (column->is_withheld)
            free(TAKE(column->name));
    }
}

/* Lower is better: an index whose fields have no gaps, then one whose best field is likelier to name a key.
 * NOT_FOUND if the feed does not cover it. */
static size_t rank_index(const struct proposal *proposal, const struct table_index *index)
{
    size_t covered = 0, best = UINT16_MAX - 1;
    bool has_gaps = false;
    for (const struct proposed_column *column = proposal->columns;
         column < proposal->columns + proposal->count; column++) {
        if (!column->name || !strings_has(&index->columns, column->name))
            continue;
        covered++;
        has_gaps |= column->field->has_gaps;
        best = MIN(best, naming_identifier_rank(column->field->name));
    }
    return index->can_be_key && covered == index->columns.count ? best + (has_gaps ? UINT16_MAX : 0)
                                                                : NOT_FOUND;
}

static void choose_stored_key(struct proposal *proposal, const struct table *table)
{
    withhold_automatic(proposal, table);
    const struct table_index *key = NULL;
    size_t best = NOT_FOUND;
    for (const struct table_index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        size_t rank = rank_index(proposal, index);
        if (rank < best) {
            best = rank;
            key = index;
        }
    }
    for (struct proposed_column *column = proposal->columns; column < proposal->columns + proposal->count;
         column++)
        column->in_key = key && column->name && strings_has(&key->columns, column->name);
}

bool propose(struct proposal *proposal, const struct profile *profile, const struct table *table,
             struct error *err)
{
    for (size_t i = 0; i < profile->field_count && proposal->count <= MOST_COLUMNS; i++)
        add_column(proposal, profile, table, i);
    if (!proposal->count || proposal->count > MOST_COLUMNS)
        return fail(err, ERROR_FAILED,
                    "a table has 1 to %d columns, and the feed does not fit one; write columns by hand",
                    MOST_COLUMNS);
    if (table)
        choose_stored_key(proposal, table);
    return table || choose_new_key(proposal, profile, err);
}

void proposal_free(struct proposal *proposal)
{
    for (size_t i = 0; i < proposal->count; i++) {
        free(proposal->columns[i].name);
        free(proposal->columns[i].from);
        free(proposal->columns[i].type);
    }
    free(proposal->columns);
}
