/* feeddctl init: a resource, and a table for it, from a sample of its feed. */
#include "common/base/log.h"
#include "common/config/setting.h"
#include "common/read/source/file.h"
#include "common/read/source/url.h"
#include "ctl/command.h"
#include "ctl/init/proposal.h"

#include <ctype.h>
#include <unistd.h>

/* Quotes a string for the configuration, in which ${ would otherwise start a variable. */
static void add_string(struct buffer *out, const char *string)
{
    CLEANUP(buffer_free) struct buffer quoted = { 0 };
    setting_quote(string, &quoted);
    for (const char *at = buffer_string(&quoted); *at; at++)
        buffer_printf(out, "%s%c", at[0] == '$' && at[1] == '{' ? "$" : "", *at);
}

static void add_setting(struct buffer *out, const char *before, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, "%s%s = ", before, name);
    add_string(out, value);
    buffer_add_byte(out, ';');
}

#define NEXT_LINE "\n    "
#define SET_TO_URL " # set this variable to the URL, which may hold a secret"

static bool is_spellable(const char *name)
{
    return isalpha((uint8_t)*name) && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")] &&
           strcmp(name, "true") != 0 && strcmp(name, "false") != 0;
}

static void add_column(struct buffer *out, const struct proposed_column *column, size_t place)
{
    if (column->is_withheld) {
        buffer_printf(out,
                      NEXT_LINE "  # \"%s\" is left out: the table fills the column of that name itself.",
                      TEXT_SHOW(text_of(column->from)));
        return;
    }
    if (!column->name) {
        buffer_printf(out, NEXT_LINE "  # No column takes \"%s\".", TEXT_SHOW(text_of(column->from)));
        return;
    }
    CLEANUP(buffer_free) struct buffer more = { 0 };
    add_setting(&more, " ", "column", is_spellable(column->name) ? NULL : column->name);
    add_setting(&more, " ", "default", column->in_key && column->field->has_gaps ? "" : NULL);
    add_setting(&more, " ", "decimal", column->guessed.decimal);
    add_setting(&more, " ", "date_format", column->guessed.date_format);
    CLEANUP(freep)
    char *label = is_spellable(column->name) ? string_copy(column->name) : string_format("C%zu", place + 1);
    if (more.length) {
        buffer_printf(out, NEXT_LINE "  %s = {", label);
        add_setting(out, " ", "from", column->from);
        buffer_printf(out, "%s };", buffer_string(&more));
    } else {
        add_setting(out, NEXT_LINE "  ", label, column->from);
    }
    if (column->guessed.doubt)
        buffer_printf(out, " # %s", column->guessed.doubt);
}

static void add_key(struct buffer *out, const struct proposal *proposal)
{
    CLEANUP(buffer_free) struct buffer key = { 0 };
    for (const struct proposed_column *column = proposal->columns;
         column < proposal->columns + proposal->count; column++)
        if (column->in_key) {
            buffer_add_text(&key, text_of(key.length ? ", " : ""));
            add_string(&key, column->name);
        }
    if (!key.length)
        buffer_printf(out,
                      NEXT_LINE "# No unique index of the table is among these columns; map its key below.");
    else
        buffer_printf(out, NEXT_LINE "key = [%s];", buffer_string(&key));
    if (proposal->repeats)
        buffer_printf(out, " # rows that repeat one: %llu; the last wins",
                      (unsigned long long)proposal->repeats);
}

static void add_create_table(struct buffer *out, const char *table, const struct proposal *proposal)
{
    CLEANUP(buffer_free) struct buffer key = { 0 };
    buffer_printf(out, "CREATE TABLE %s (\n", table);
    for (const struct proposed_column *column = proposal->columns;
         column < proposal->columns + proposal->count; column++) {
        buffer_printf(out, "    \"%s\" %s,\n", column->name, column->type);
        if (column->in_key)
            buffer_list(&key, ", ", "\"%s\"", column->name);
    }
    buffer_printf(out, "    PRIMARY KEY (%s)\n);\n", buffer_string(&key));
}

/* The resource is named after --table, or else after the file. */
static char *resource_name(const struct request *request, const char *source)
{
    CLEANUP(freep) char *path = is_url(source) ? url_part(source, CURLUPART_PATH) : string_copy(source);
    const char *base = request->table ? request->table : path ? basename(path) : "";
    CLEANUP(freep) char *stem = string_format("%.*s", (int)strcspn(base, request->table ? "" : "."), base);
    CLEANUP(freep) char *name = naming_snake_case(stem);
    bool may_be_secret = !request->table && is_url(source) && !naming_has_no_secret(stem);
    return is_spellable(name) && !may_be_secret ? TAKE(name) : string_copy("feed");
}

/* The operands NAME=VALUE, as settings: all in `overrides`, and without their secrets in `shown`. */
static bool read_overrides(const struct request *request, struct buffer *overrides, struct buffer *shown,
                           struct error *err)
{
    for (size_t i = 1; i < request->operand_count; i++) {
        CLEANUP(freep) char *name = string_copy(request->operands[i]);
        char *value = strchr(name, '=');
        if (value)
            *value++ = '\0';
        /* The message does not repeat the operand, since it may be a URL or the rest of a header. */
        if (!value || !is_spellable(name))
            return fail(err, ERROR_CONFIG,
                        "operand %zu is unexpected; a setting is written as in encoding=latin1", i + 1);
        if (strcmp(name, "source") == 0 || strcmp(name, "command") == 0)
            return fail(err, ERROR_CONFIG, "the first operand is the source; remove %s=", name);
        size_t start = overrides->length;
        if (strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
            buffer_printf(overrides, NEXT_LINE "%s = %s;", name, value);
        else
            add_setting(overrides, NEXT_LINE, name, value);
        if (strcmp(name, "headers") == 0)
            buffer_printf(
                shown, NEXT_LINE
                "headers = [\"${FEED_HEADER}\"]; # set this variable to the header, which may hold a secret");
        else if (strcmp(name, "notify_url") == 0)
            buffer_printf(shown, NEXT_LINE "notify_url = \"${NOTIFY_URL}\";" SET_TO_URL);
        else
            buffer_add(shown, overrides->data + start, overrides->length - start);
    }
    return true;
}

/* In the configuration, a relative path would start at another folder. A glob has no real path. */
static char *absolute(const char *path)
{
    char *real = realpath(path, NULL);
    CLEANUP(freep) char *folder = real || *path == '/' ? NULL : getcwd(NULL, 0);
    return folder ? string_format("%s/%s", folder, path) : real;
}

static bool may_hold_secret(const char *url)
{
    const char *authority = strstr(url, "://") + strlen("://");
    return strpbrk(url, "@?#") || !naming_has_no_secret(authority + strcspn(authority, "/"));
}

/* The output is for a file that others may read, and suppliers put tokens anywhere in a URL. */
static void add_source(struct buffer *out, const char *source)
{
    CLEANUP(freep) char *path = is_url(source) || file_is_standard_input(source) ? NULL : absolute(source);
    if (is_url(source) && may_hold_secret(source))
        buffer_printf(out, NEXT_LINE "source = \"${FEED_URL}\";" SET_TO_URL);
    else
        add_setting(out, NEXT_LINE, "source", path ? path : source);
}

static struct table *find_table(const struct request *request, const char *name)
{
    struct error err;
    struct table *table = request->config->database ? table_describe(request->db, name, &err) : NULL;
    if (!table && request->config->database && err.kind != ERROR_CONFIG)
        log_warning("taking the table %s to be absent: %s", name, err.message);
    return table;
}

bool init_resource(const struct request *request, struct error *err)
{
    CLEANUP(buffer_free) struct buffer overrides = { 0 }, shown = { 0 }, text = { 0 }, sql = { 0 };
    CLEANUP(resource_freep)
    struct resource *given = read_overrides(request, &overrides, &shown, err)
                                 ? resource_parse(buffer_string(&overrides), err)
                                 : NULL;
    if (!given || !feed_settings_check(&given->feed, err))
        return false;
    struct feed_settings feed = given->feed;
    feed.source = request->operands[0];
    CLEANUP(freep) char *name = resource_name(request, feed.source);
    CLEANUP(freep)
    char *table_sql = request->table ? string_copy(request->table) : string_format("\"%s\"", name);
    CLEANUP(profile_free) struct profile profile = { 0 };
    CLEANUP(proposal_free) struct proposal proposal = { 0 };
    CLEANUP(table_freep) struct table *table = find_table(request, table_sql);
    if (!profile_feed(&profile, &feed, err) || !propose(&proposal, &profile, table, err))
        return false;
    if (profile.first_problem)
        log_warning("rows that would be rejected: %llu; %s", (unsigned long long)profile.bad_rows,
                    profile.first_problem);

    buffer_printf(&text, "resources = {\n  %s = {", name);
    add_source(&text, feed.source);
    add_setting(&text, NEXT_LINE, "format", feed.format ? NULL : profile.format);
    add_setting(&text, NEXT_LINE, "records", feed.records ? NULL : profile.records);
    buffer_add_text(&text, buffer_text(&shown));
    add_setting(&text, NEXT_LINE, "table", request->table ? request->table : name);
    add_key(&text, &proposal);
    buffer_printf(&text, NEXT_LINE "columns = {");
    for (size_t i = 0; i < proposal.count; i++)
        add_column(&text, &proposal.columns[i], i);
    buffer_printf(&text, NEXT_LINE "};\n  };\n};\n");
    if (!table)
        add_create_table(&sql, table_sql, &proposal);
    /* As a comment, so that all of the output is a file for conf.d. */
    if (sql.length)
        buffer_printf(&text, "\n/*\n%s*/\n", buffer_string(&sql));
    fputs(buffer_string(request->sql ? &sql : &text), stdout);
    return true;
}
