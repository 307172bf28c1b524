#include "consumer/chunk_id.h"

char *chunk_id(struct text message)
{
    struct chunk_header header;
    if (!chunk_read_header(message, &header, &(struct error){ 0 }))
        return NULL;
    CLEANUP(freep) char *prefix = chunk_id_prefix(header.run);
    return string_format("%s%u", prefix, header.number);
}
