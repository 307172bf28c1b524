/* The calls that show runs and resources, or act on a run. */
#pragma once

#include "producer/service/http.h"

handler list_resources, list_runs, show_run, show_batch, show_rejects, show_metrics;
handler cancel_run, retry_run, approve_run, cancel_batch;
