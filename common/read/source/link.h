/* The Link header of RFC 8288, by which a server says that its answer is one page of several. */
#pragma once

/* The target of the header's first link with rel="next", as it is written, or NULL. The caller frees it. */
char *link_find_next(const char *header);
