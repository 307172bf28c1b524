/*
 * A tree has no header, and reading every feed twice to learn its fields would double the time. So a first
 * pass discovers only the paths in the first DISCOVERY_BYTES, and the header is made from those. The pass
 * that delivers the records discovers the other paths as it goes. Only if they change the place of the
 * records, or add a field that the import expects, does the reading start over, now with all paths known.
 */
#include "common/read/tree/tree.h"

#include "common/read/tree/fields.h"
#include "common/read/tree/lookalikes.h"
#include "common/read/tree/records.h"

enum { DISCOVERY_BYTES = 256 << 10 };

struct tree {
    const struct syntax *syntax;
    struct decoder *decoder;
    const struct feed_settings *settings;
    const struct feed_sink *sink;
    struct paths paths;
    struct strings absent; /* selections that no record has */
    bool was_read, has_all_paths;
};

static void tree_free(struct tree *tree)
{
    paths_free(&tree->paths);
    strings_free(&tree->absent);
}

bool tree_fill(struct decoder *decoder, struct walk *walk)
{
    if (!decoder_fill(decoder, decoder->unread.length + 1, walk->err))
        walk->state = FEED_FAILED;
    return walk->state == FEED_MORE;
}

/* Parses the document from its start. Returns FEED_MORE if it came to the end. */
static enum feed_next pass(struct tree *tree, struct walk *walk, struct error *err)
{
    if (tree->was_read && !decoder_rewind(tree->decoder, err))
        return FEED_FAILED;
    tree->was_read = true;
    walk->paths = &tree->paths;
    walk->err = err;
    walk_start(walk);
    tree->syntax->parse(tree->decoder, walk);
    walk_end(walk);
    walk_free(walk);
    tree->has_all_paths |= walk->state == FEED_MORE;
    return walk->state;
}

/* Whether the records are for the reader to find. */
static bool is_free_to_choose(const struct tree *tree)
{
    return !tree->settings->records && !tree->syntax->records && !tree->paths.merged;
}

/*
 * Makes `pattern`, which it frees and which may be NULL, the place of the records. If that returns true, all
 * paths are forgotten and the reading must start over.
 */
static bool adopt(struct tree *tree, char *pattern)
{
    struct paths paths;
    struct error ignored;
    if (!pattern)
        return false;
    paths_init(&paths);
    bool is_usable = paths_merge(&paths, pattern, &ignored);
    free(pattern);
    paths_free(is_usable ? &tree->paths : &paths);
    if (is_usable) {
        tree->paths = paths;
        tree->has_all_paths = false;
        strings_free(&tree->absent);
    }
    return is_usable;
}

static bool adopt_keyed(struct tree *tree)
{
    return is_free_to_choose(tree) && !tree->settings->is_message &&
           adopt(tree, records_find_keyed(&tree->paths, tree->sink));
}

/* Learns the paths in the first `enough_bytes`, or all paths if that is 0. */
static bool discover(struct tree *tree, uint64_t enough_bytes, struct error *err)
{
    bool is_good =
        tree->has_all_paths || pass(tree, &(struct walk){ .enough_bytes = enough_bytes }, err) != FEED_FAILED;
    /*
     * Where records are named by their ids, each makes new paths, so running out of room is a sign of that.
     */
    return (is_good || tree->paths.is_full) && adopt_keyed(tree) ? discover(tree, enough_bytes, err)
                                                                 : is_good;
}

static bool list_fields(struct tree *tree, struct fields *fields, struct error *err)
{
    const char *setting = tree->syntax->records ? tree->syntax->records : tree->settings->records;
    fields->sink = tree->sink;
    if (!records_find(&tree->paths, setting, tree->sink, &fields->records, err))
        return false;
    fields_list(fields, &tree->paths, &tree->absent);
    return true;
}

/* Whether the paths that are known by now would give another header than the one that was sent. */
static bool is_outdated(struct tree *tree, const struct fields *offered)
{
    CLEANUP(fields_free) struct fields now = { 0 };
    struct error ignored;
    return !list_fields(tree, &now, &ignored) || now.signature != offered->signature;
}

static bool check_named(const struct fields *fields, struct error *err)
{
    return fields->count || !fields->records || !fields->records->has_values ||
           fail(err, ERROR_FAILED,
                "the records at \"%s\" have no named fields; export each as an object, or check `records`",
                TEXT_SHOW(text_of(path_shown(fields->records))));
}

enum attempt_result { READ_DONE, READ_FAILED, READ_AGAIN };

/* Fields from outside the records may stand after them, so those take a pass of their own first. */
static enum feed_next read_records(struct tree *tree, struct fields *fields, bool *is_oversized,
                                   struct error *err)
{
    if (fields_want_head(fields, &tree->paths)) {
        struct walk head = { .records = tree->paths.all[0],
                             .takes_document = true,
                             .deliver = fields_take_head,
                             .context = fields };
        if (pass(tree, &head, err) == FEED_FAILED)
            return FEED_FAILED;
    }
    fields_want_records(fields, &tree->paths);
    struct walk walk = { .records = fields->records, .deliver = fields_deliver, .context = fields };
    enum feed_next end = pass(tree, &walk, err);
    *is_oversized = walk.is_oversized;
    return end;
}

static enum attempt_result check_left_out(struct tree *tree, const struct fields *fields, struct error *err)
{
    if (tree->settings->is_message || !fields->records || !fields->records->has_values)
        return READ_DONE;
    if (is_free_to_choose(tree) && adopt(tree, lookalikes_find_nested(&tree->paths, fields)))
        return READ_AGAIN;
    bool is_set = (tree->settings->records && !tree->settings->records_were_found) || tree->syntax->records;
    return lookalikes_check(&tree->paths, fields, is_set, err) ? READ_DONE : READ_FAILED;
}

/* Sends the header and the records. Until all paths are known, most failures only mean READ_AGAIN. */
static enum attempt_result attempt(struct tree *tree, struct error *err)
{
    CLEANUP(fields_free) struct fields fields = { 0 };
    bool is_final = tree->has_all_paths, is_listed = list_fields(tree, &fields, err);
    if (!is_final && !fields.count)
        return READ_AGAIN;
    if (!is_listed || !check_named(&fields, err) || !fields_offer(&fields, tree->syntax->format, err))
        return is_final || err->kind != ERROR_FAILED ? READ_FAILED : READ_AGAIN;
    bool is_oversized = false;
    enum feed_next end = read_records(tree, &fields, &is_oversized, err);
    if (!is_final && (end != FEED_FAILED || tree->paths.is_full) && adopt_keyed(tree))
        return READ_AGAIN;
    /* Even after a failure: what seemed one huge record may hold the real ones. */
    if (!is_final && (end != FEED_FAILED || is_oversized) && is_outdated(tree, &fields))
        return READ_AGAIN;
    if (end == FEED_FAILED)
        return READ_FAILED;
    return end == FEED_MORE && fields_note_absent(&fields, &tree->absent)
               ? READ_AGAIN
               : check_left_out(tree, &fields, err);
}

bool tree_read(const struct syntax *syntax, struct decoder *decoder, const struct feed_settings *settings,
               const struct feed_sink *sink, struct error *err)
{
    CLEANUP(tree_free) struct tree tree = { syntax, decoder, settings, .sink = sink };
    paths_init(&tree.paths);
    if (settings->records && is_pattern(settings->records) &&
        !paths_merge(&tree.paths, settings->records, err))
        return false;
    if (decoder->ended && !text_trim(decoder->unread).length)
        return fail(err, ERROR_FAILED, FEED_IS_EMPTY);
    if (!source_keep(decoder->source, err))
        return false;
    /* Plain messages are alike, so the first is enough. */
    uint64_t enough = settings->is_message ? 1 : DISCOVERY_BYTES;
    /* A sink without `expects` wants all fields, so all paths are discovered at once. */
    for (uint64_t bytes = sink->expects ? enough : 0; discover(&tree, bytes, err); bytes = 0) {
        enum attempt_result outcome = attempt(&tree, err);
        if (outcome != READ_AGAIN)
            return outcome == READ_DONE;
    }
    return false;
}
