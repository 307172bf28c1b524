/* Shows a dry run's sample differences. */
#include "common/read/multifile.h"
#include "producer/deliver/dry_run.h"

static void values_to_json(const struct sample *sample, const char *name, bool of_key, bool stored,
                           struct json *json)
{
    json_open_object(json, name);
    for (const struct sample_value *value = sample->values; value < sample->values + sample->value_count;
         value++)
        if (value->in_key == of_key)
            json_string(json, value->column, stored ? value->stored : value->fed);
    json_close_object(json);
}

void samples_to_json(const struct samples *samples, struct json *json)
{
    json_open_array(json, "samples");
    for (const struct sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
        json_open_object(json, NULL);
        json_integer(json, "line", (int64_t)multifile_line(sample->line));
        if (multifile_file(sample->line) > 1)
            json_integer(json, "file", (int64_t)multifile_file(sample->line));
        json_string(json, "change", sample->is_new ? "insert" : "update");
        values_to_json(sample, "key", true, false, json);
        if (!sample->is_new)
            values_to_json(sample, "old", false, true, json);
        values_to_json(sample, "new", false, false, json);
        json_close_object(json);
    }
    json_close_array(json);
}

static void print_value(const char *value)
{
    printf(value ? "\"%s\"" : "NULL", TEXT_SHOW(text_of(value)));
}

void samples_print(const struct samples *samples)
{
    for (const struct sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
        printf("  line %s would %s", MULTIFILE_LINE_SHOW(sample->line), sample->is_new ? "insert" : "update");
        for (const struct sample_value *value = sample->values; value < sample->values + sample->value_count;
             value++) {
            if (sample->is_new && !value->in_key)
                continue;
            printf("%s %s ", value > sample->values ? "," : "", value->column);
            if (!value->in_key) {
                print_value(value->stored);
                printf(" -> ");
            }
            print_value(value->fed);
        }
        putchar('\n');
    }
}

void samples_free(struct samples *samples)
{
    for (struct sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
        for (size_t i = 0; i < sample->value_count; i++) {
            free(sample->values[i].column);
            free(sample->values[i].stored);
            free(sample->values[i].fed);
        }
        free(sample->values);
    }
    free(samples->items);
}
