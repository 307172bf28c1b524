/*
 * The step `family`, for fields like "name.de", "name.en", "text.de" and "text.en". With the patterns
 * "name.*" and "text.*" there is a member for "de" and one for "en". The members follow from the header
 * alone.
 */
#include "common/map/each/stage.h"

#include <ctype.h>

enum { LONGEST_NAME = 255 }; /* longer names never match, as matching is not linear */

struct family_member {
    struct strings stars; /* the text that each * stands for */
    size_t *places;       /* for each pattern; NOT_FOUND where the feed has no such field */
};

struct family {
    struct family_member *members;
    size_t count;
};

/* A * stops at a dot or slash, so that "value_*" leaves "value_1.de_DE" to "value_*.*". */
static bool matches(const char *pattern, const char *name, struct text *stars)
{
    for (; *pattern != '*'; pattern++, name++) {
        if (tolower((uint8_t)*pattern) != tolower((uint8_t)*name))
            return false;
        if (!*pattern)
            return true;
    }
    for (size_t length = 1; !strchr("./", name[length - 1]); length++) {
        *stars = (struct text){ name, length };
        if (matches(pattern + 1, name + length, stars + 1))
            return true;
    }
    return false;
}

static bool fits(const char *pattern, const char *name, struct text *stars)
{
    return strlen(name) <= LONGEST_NAME && matches(pattern, name, stars);
}

bool family_has(const struct each_step *step, const char *name)
{
    struct text stars[EACH_MOST_STARS];
    for (size_t i = 0; i < step->from[EACH_FAMILY].count; i++)
        if (fits(step->from[EACH_FAMILY].items[i], name, stars))
            return true;
    return false;
}

static bool is_named(const struct family_member *member, const struct text *stars)
{
    for (size_t i = 0; i < member->stars.count; i++)
        if (strncasecmp(member->stars.items[i], stars[i].data, stars[i].length) != 0 ||
            member->stars.items[i][stars[i].length])
            return false;
    return true;
}

/* Finds the member with these texts for its stars, or adds it. */
static struct family_member *enter_member(struct stage *stage, const struct text *stars)
{
    struct family *family = stage->state;
    for (size_t i = 0; i < family->count; i++)
        if (is_named(&family->members[i], stars))
            return &family->members[i];
    struct family_member *member = APPEND(family->members, family->count);
    for (size_t i = 0; i < stage->step->as.count; i++)
        *APPEND(member->stars.items, member->stars.count) =
            string_format("%.*s", (int)stars[i].length, stars[i].data);
    member->places = allocate(each_sources(stage->step)->count, sizeof *member->places);
    for (size_t i = 0; i < each_sources(stage->step)->count; i++)
        member->places[i] = NOT_FOUND;
    return member;
}

/* In "name_*" beside "name_short_*", the field "name_short_de" belongs to the longer one. */
static size_t find_pattern(const struct strings *patterns, const char *name, struct text *stars)
{
    size_t best = NOT_FOUND;
    for (size_t i = 0; i < patterns->count; i++)
        if ((best == NOT_FOUND || strlen(patterns->items[i]) > strlen(patterns->items[best])) &&
            fits(patterns->items[i], name, stars))
            best = i;
    return best != NOT_FOUND && matches(patterns->items[best], name, stars) ? best : NOT_FOUND;
}

static bool check_pattern(const struct stage *stage, const struct wide_row *row, size_t pattern,
                          struct error *err)
{
    const struct family *family = stage->state;
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].places[pattern] != NOT_FOUND)
            return true;
    CLEANUP(freep) char *names = strings_join(&(struct strings){ row->names.items, stage->first_place });
    return fail(err, ERROR_FAILED, "the feed has no field like \"%s\" for each; correct it. The feed has: %s",
                each_sources(stage->step)->items[pattern], names);
}

bool family_lay_out(struct stage *stage, struct wide_row *row, struct error *err)
{
    const struct strings *patterns = each_sources(stage->step);
    stage->state = allocate(1, sizeof(struct family));
    for (size_t place = 0; place < stage->first_place; place++) {
        struct text stars[EACH_MOST_STARS] = { 0 };
        size_t pattern = find_pattern(patterns, row->names.items[place], stars);
        if (pattern == NOT_FOUND)
            continue;
        struct family_member *member = enter_member(stage, stars);
        if (member->places[pattern] != NOT_FOUND)
            return fail(err, ERROR_FAILED, "the feed has more than one field \"%s\" for each; rename one",
                        TEXT_SHOW(text_of(row->names.items[place])));
        member->places[pattern] = *APPEND(stage->sources, stage->source_count) = place;
    }
    for (size_t i = 0; i < patterns->count; i++) {
        if (!check_pattern(stage, row, i, err))
            return false;
        strings_add(&row->names, patterns->items[i]);
    }
    return true;
}

/* A field that no column takes still tells whether its member is empty. */
static bool open_family(struct stage *stage, struct wide_row *row, struct error *err)
{
    const struct family *family = stage->state;
    for (size_t pattern = 0; pattern < each_sources(stage->step)->count; pattern++) {
        enum feed_shape shape = row->shapes[stage->first_place + pattern];
        for (size_t i = 0; i < family->count; i++) {
            size_t place = family->members[i].places[pattern];
            if (place != NOT_FOUND && (shape || !row->shapes[place]) &&
                !row_want(row, place, shape ? shape : FEED_SINGLE, err))
                return false;
        }
    }
    return true;
}

static bool begin_family(struct stage *stage, struct wide_row *row, size_t *count, struct error *err)
{
    (void)row;
    (void)err;
    *count = ((struct family *)stage->state)->count;
    return true;
}

static bool take_member(struct stage *stage, struct wide_row *row, size_t index)
{
    const struct family_member *member = &((struct family *)stage->state)->members[index];
    bool is_filled = false;
    for (size_t i = 0; i < each_sources(stage->step)->count; i++) {
        size_t from = member->places[i], to = stage->first_place + i;
        row->values[to] = from == NOT_FOUND ? (struct text){ 0 } : row->values[from];
        row->is_number[to] = from != NOT_FOUND && row->is_number[from];
        is_filled = is_filled || text_trim(row->values[to]).length;
    }
    EACH_OUTPUT (output, stage)
        if (output->path)
            row->values[output->place] = text_of(member->stars.items[output->as_index]);
    return is_filled;
}

static void close_family(struct stage *stage)
{
    struct family *family = stage->state;
    for (size_t i = 0; i < family->count; i++) {
        strings_free(&family->members[i].stars);
        free(family->members[i].places);
    }
    free(family->members);
}

const struct stage_kind family_stage = { NULL, open_family, begin_family, take_member, close_family };
