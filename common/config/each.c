#include "common/config/each.h"

#include "common/config/setting.h"

enum { MOST_STEPS = 8 };

#define AT(member) offsetof(struct each_step, member)
static const struct setting step_settings[] = {
    { "list", &kind_strings, .offset = AT(from[EACH_LIST]) },
    { "split", &kind_strings, .offset = AT(from[EACH_SPLIT]) },
    { "ancestors", &kind_strings, .offset = AT(from[EACH_ANCESTORS]) },
    { "family", &kind_strings, .offset = AT(from[EACH_FAMILY]) },
    { "as", &kind_strings, .offset = AT(as) },
    { "by", &kind_string, .offset = AT(by) },
    { "parts", &kind_string, .offset = AT(parts) },
    { "pairs", &kind_string, .offset = AT(pairs) },
    { "names", &kind_strings, .offset = AT(names) },
    { 0 },
};
#undef AT

static bool choose_kind(struct each_step *step, struct error *err)
{
    size_t given = 0;
    for (enum each_kind kind = 0; kind < EACH_KINDS; kind++) {
        given += step->from[kind].count > 0;
        step->kind = step->from[kind].count ? kind : step->kind;
    }
    return given == 1 || fail(err, ERROR_CONFIG,
                              "a step of each needs exactly one of list, split, ancestors and family, as in "
                              "each = { split = \"tags\"; by = \",\"; };");
}

static bool check_separators(const struct each_step *step, struct error *err)
{
    if ((step->by != NULL) != (step->kind == EACH_SPLIT || step->kind == EACH_ANCESTORS))
        return fail(err, ERROR_CONFIG, "split and ancestors need by, their separator; other steps take none");
    if ((step->by && !*step->by) || (step->parts && !*step->parts) || (step->pairs && !*step->pairs))
        return fail(err, ERROR_CONFIG, "by, parts and pairs cannot be empty; give the separator");
    int ways = (step->pairs != NULL) + (step->names.count > 0);
    return (step->parts ? step->kind == EACH_SPLIT && ways == 1 : !ways) ||
           fail(err, ERROR_CONFIG, "parts goes with split, and with either names or pairs");
}

static bool check_patterns(const struct each_step *step, struct error *err)
{
    for (size_t i = 0; i < each_sources(step)->count; i++) {
        const char *pattern = each_sources(step)->items[i];
        size_t stars = 0;
        for (const char *at = pattern; *at; at++)
            stars += *at == '*';
        if (!stars || stars > EACH_MOST_STARS || stars != step->as.count)
            return fail(err, ERROR_CONFIG,
                        "\"%s\" needs one * for each name in as, and 1 to %d of them, as in "
                        "family = \"name.*\"; as = \"locale\";",
                        pattern, EACH_MOST_STARS);
    }
    return true;
}

static bool complete_step(struct each_step *step, struct error *err)
{
    if (!choose_kind(step, err) || !check_separators(step, err))
        return false;
    if (step->kind == EACH_FAMILY)
        return check_patterns(step, err);
    const struct strings *sources = each_sources(step);
    if (step->kind == EACH_ANCESTORS && sources->count > 1)
        return fail(err, ERROR_CONFIG, "ancestors takes one field");
    if (!step->as.count)
        for (size_t i = 0; i < sources->count; i++)
            strings_add(&step->as, sources->items[i]);
    return step->as.count == sources->count ||
           fail(err, ERROR_CONFIG, "as needs a name of its own for each field of the step");
}

static bool read_steps(const struct setting *setting, const config_setting_t *node, struct origin *origin,
                       void *field, struct error *err)
{
    struct each_steps *steps = field;
    if (setting_item(node, MOST_STEPS))
        return fail_setting(node, origin, err, "%s takes at most %d steps", setting->name, MOST_STEPS);
    const config_setting_t *member;
    for (unsigned i = 0; (member = setting_item(node, i)); i++) {
        struct each_step *step = APPEND(steps->items, steps->count);
        if (config_setting_is_group(member) && !settings_read(step_settings, member, origin, step, err))
            return false;
        if (!complete_step(step, err))
            return fail_in_setting(member, origin, err);
    }
    return true;
}

static void release_steps(void *field)
{
    struct each_steps *steps = field;
    settings_free_array(step_settings, steps->items, steps->count, sizeof *steps->items);
}

const struct setting_kind kind_each = { read_steps, NULL, release_steps };
