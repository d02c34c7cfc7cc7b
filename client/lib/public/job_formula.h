/* Jobs that have an expression as text. */
#pragma once

#include "client/lib/public/job_import.h"

/* Reads a job that has been begun. It takes import->expression by setting that to NULL. */
typedef int import_visitor(struct import *import, void *context, struct error *err);

/* Parses the job's text, and visits the job with its expression. If that is too long for one job,
 * it visits the steps of a chain that does the same, whose temporaries belong to `regions`. Only
 * the last of those has the caller's outputs. */
int job_formula_import(struct import *import, struct regions *regions, import_visitor *visit,
		       void *context, struct error *err);
