#include "common/read/xml/names.h"

enum { MOST_SPACES = 256 };

#define GOOGLE_NAMESPACE "base.google.com/ns/1.0"

static const struct xml_namespace *find_space(const struct xml_names *names, const char *uri)
{
    for (size_t i = 0; i < names->count; i++)
        if (names->spaces[i].uri == uri)
            return &names->spaces[i];
    return NULL;
}

static bool is_taken(const struct xml_names *names, const char *prefix)
{
    for (size_t i = 0; i < names->count; i++)
        if (strcmp(names->spaces[i].prefix, prefix) == 0)
            return true;
    return false;
}

/* Settings say "g:id" whichever prefix a shop has given to Google's namespace. */
static bool is_google(const char *uri)
{
    return strstr(uri, GOOGLE_NAMESPACE) != NULL;
}

static const char *add_space(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    if (names->count == MOST_SPACES) {
        walk_fail(walk, "the feed has more than %d namespaces; export it with fewer", MOST_SPACES);
        return "";
    }
    const char *wanted = is_google(name.uri) ? "g" : name.prefix;
    char *prefix = string_copy(wanted);
    for (int number = 2; is_taken(names, prefix); number++) {
        free(prefix);
        prefix = string_format("%s~%d", wanted, number);
    }
    *APPEND(names->spaces, names->count) = (struct xml_namespace){ name.uri, prefix };
    return prefix;
}

static const char *prefix_of(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    if (!name.uri)
        return name.prefix;
    const struct xml_namespace *known = find_space(names, name.uri);
    return known ? known->prefix : add_space(names, walk, name);
}

static bool spell(struct xml_names *names, struct walk *walk, bool is_attribute, const char *prefix,
                  const char *local)
{
    names->name.length = 0;
    buffer_add(&names->name, "@", is_attribute);
    if (prefix) {
        buffer_add_text(&names->name, text_of(prefix));
        buffer_add_byte(&names->name, ':');
    }
    buffer_add_text(&names->name, text_of(local));
    return walk->state == FEED_MORE && walk_name(walk, buffer_text(&names->name));
}

/*
 * The prefix for an element that has a namespace but is written without a prefix. NULL gives a bare name. ""
 * gives ":name", which keeps it apart from a sibling of the same name in the parent's namespace.
 */
static const char *implied_prefix(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    size_t parent = (size_t)(walk->top - walk->frames);
    if (names->is_bare[parent] && names->uris[parent] == name.uri)
        return NULL;
    if (is_google(name.uri))
        return prefix_of(names, walk, name);
    const struct xml_namespace *known = find_space(names, name.uri);
    return !names->is_bare[parent] ? NULL : known ? known->prefix : "";
}

bool xml_name_element(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    const char *prefix = name.prefix ? prefix_of(names, walk, name)
                         : name.uri  ? implied_prefix(names, walk, name)
                                     : NULL;
    size_t depth = (size_t)(walk->top - walk->frames) + 1;
    names->is_bare[depth] = !prefix || !*prefix;
    names->uris[depth] = name.uri;
    return prefix ? spell(names, walk, false, prefix, name.local) : walk_name(walk, text_of(name.local));
}

bool xml_name_attribute(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    return spell(names, walk, true, name.prefix ? prefix_of(names, walk, name) : NULL, name.local);
}

void xml_names_free(struct xml_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->spaces[i].prefix);
    free(names->spaces);
    buffer_free(&names->name);
}
