/* The calls that show runs and resources, or act on a run. */
#pragma once

#include "producer/service/http.h"

handler list_resources, list_runs, show_rejects, show_metrics;

/* Both answer with the route's report. The second first takes the route's action. */
handler show_report, act;
