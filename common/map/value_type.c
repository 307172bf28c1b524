#include "common/map/value_type.h"

#include "common/map/opaque.h"
#include "common/value/print.h"

struct value_type value_type_of(const struct table_column *column, const struct index_part *key,
                                struct spelling *plain_spelling)
{
    const struct codec *own = codec_for(column->type_oid);
    return (struct value_type){ column, key, own ?: opaque_codec(column), own || column->is_sent_as_text,
                                plain_spelling };
}

struct conversion type_conversion(const struct value_type *type)
{
    return (struct conversion){ .typmod = codec_for(type->column->type_oid) ? type->column->typmod : -1,
                                .counts_bytes = type->column->encoding == ENCODING_BYTES,
                                .spelling = type->plain_spelling };
}

const struct codec *type_item_codec(const struct value_type *type)
{
    return codec_for(type->column->element_oid) ?: type->codec;
}

bool type_equals_by_bytes(const struct value_type *type)
{
    const struct codec *codec = codec_for(type->column->type_oid);
    if (!codec || (codec->is_text && type->column->encoding == ENCODING_MULTIBYTE))
        return false;
    return (type->key ? type->key->deterministic : type->column->deterministic) &&
           (codec->equality == BYTES_EQUAL ||
            (codec->equality == BYTES_EQUAL_WITH_TYPMOD && type->column->typmod >= 0));
}

bool type_is_judged_in_sql(const struct value_type *type)
{
    return type->codec->oid != type->column->type_oid ||
           strcmp(type->column->declared_type, type->column->exact_type) != 0;
}

struct text type_configured_value(const struct value_type *type, const char *text)
{
    struct text value = type->codec->is_text ? text_of(text) : text_trim(text_of(text));
    return value.length || (type->can_copy && type->codec->is_text) ? value : text_of(NULL);
}

char *type_literal(const struct value_type *type, const char *text)
{
    CLEANUP(buffer_free) struct buffer bytes = { 0 }, printed = { 0 };
    struct text value = type_configured_value(type, text);
    if (!value.data)
        return string_format("NULL::%s", type->column->exact_type);
    struct conversion conversion = type_conversion(type);
    if (type->codec->encode(&conversion, value, &bytes) != VALUE_OK)
        return NULL;
    PIECE literal =
        db_literal(value_print(type->codec, buffer_text(&bytes), &printed) ? buffer_string(&printed) : text);
    return string_format("%s::%s", literal, type->column->exact_type);
}

char *sql_equal(const char *left, const struct index_part *part, const char *right)
{
    return string_format("%s %s %s%s", left, part->equality ?: "=", right, part->collation);
}
