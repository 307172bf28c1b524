/* boolean, in the words that spreadsheets and shops use. */
#include "common/value/codecs.h"
#include "common/value/scan.h"

enum { WORD_SIZE = 16 };

/* True, then false; the commonest first. */
static const char words[][2][WORD_SIZE] = {
    { "true", "false" },
    { "1", "0" },
    { "t", "f" },
    { "yes", "no" },
    { "y", "n" },
    { "on", "off" },
    { "ja", "nein" },
    { "wahr", "falsch" },
    { "j", "nee" },
    { "oui", "non" },
    { "vrai", "faux" },
    { "vero", "falso" },
    { "si", "nej" },
    { "sí", "nei" },
    { "sì", "nao" },
    { "sim", "não" },
    { "tak", "nie" },
    { "waar", "onwaar" },
    { "verdadero", "falso" },
    { "verdadeiro", "falso" },
    { "enabled", "disabled" },
};

/* Compares without case. That covers ASCII, and the accented letters whose UTF-8 starts with 0xc3. */
static bool is_word(struct text text, const char word[static WORD_SIZE])
{
    if (word[text.length] || !word[text.length - 1])
        return false;
    for (size_t i = 0; i < text.length; i++) {
        bool accented = i && word[i - 1] == '\xc3';
        if ((accented ? (char)(text.data[i] | 0x20) : to_lower(text.data[i])) != word[i])
            return false;
    }
    return true;
}

enum value_result encode_bool(struct conversion *conversion, struct text text, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(words) && text.length && text.length < WORD_SIZE; i++) {
        bool is_true = is_word(text, words[i][0]);
        if (is_true || is_word(text, words[i][1])) {
            buffer_add_byte(out, is_true);
            return VALUE_OK;
        }
    }
    return value_invalid(conversion,
                         "is not a boolean such as true, false, yes or no; `map` can translate it");
}
