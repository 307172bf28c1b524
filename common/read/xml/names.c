#include "common/read/xml/names.h"

#define GOOGLE_NAMESPACE "base.google.com/ns/1.0"

static const char *find_prefix(const struct xml_names *names, const char *uri)
{
    for (size_t i = 0; i < names->prefixes.count; i++)
        if (names->spaces[i] == uri)
            return names->prefixes.items[i];
    return NULL;
}

/* Settings say "g:id" whichever prefix a shop has given to Google's namespace. */
static bool is_google(const char *uri)
{
    return strstr(uri, GOOGLE_NAMESPACE) != NULL;
}

static const char *add_space(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    if (names->prefixes.count == XML_MOST_SPACES) {
        walk_fail(walk, "the feed has more than %d namespaces; export it with fewer", XML_MOST_SPACES);
        return "";
    }
    const char *wanted = is_google(name.uri) ? "g" : name.prefix;
    char *prefix = string_copy(wanted);
    for (int number = 2; strings_has(&names->prefixes, prefix); number++) {
        free(prefix);
        prefix = string_format("%s~%d", wanted, number);
    }
    names->spaces[names->prefixes.count] = name.uri;
    *APPEND(names->prefixes.items, names->prefixes.count) = prefix;
    return prefix;
}

static const char *prefix_of(struct xml_names *names, struct walk *walk, struct xml_name name)
{
    if (!name.uri)
        return name.prefix;
    return find_prefix(names, name.uri) ?: add_space(names, walk, name);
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
    return names->is_bare[parent] ? (find_prefix(names, name.uri) ?: "") : NULL;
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
    strings_free(&names->prefixes);
    buffer_free(&names->name);
}
