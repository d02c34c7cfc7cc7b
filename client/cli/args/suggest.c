/* Refuses a word that is no command or option, and says what may have been meant by it. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "command.h"
#include "proto/base/nearest.h"
#include "util/report.h"

/* A synonym is what another program or library calls one of our commands or options. It is never
 * accepted, only answered, so that it stays free for a meaning of its own. */
#define MAX_SYNONYMS 8

/* Too many other words are a slip away from a shorter synonym. */
#define SHORTEST_MISSPELLED_SYNONYM 6

static const struct {
	const char *meant, *words[MAX_SYNONYMS];
} command_synonyms[] = {
	{"scan", {"cumsum", "cumulative", "accumulate", "prefix-sum", "running-total"}},
	{"scan --op prod", {"cumprod"}},
	{"scan --op max", {"cummax"}},
	{"scan --op min", {"cummin"}},
	{"argsort", {"lexsort", "order", "sortperm"}},
	{"searchsorted", {"bisect", "digitize", "lower-bound"}},
	{"gather", {"take", "index", "pick"}},
	{"nonzero", {"flatnonzero", "argwhere", "which", "find"}},
	{"gather --per-line", {"take-along-axis"}},
	{"map", {"eval", "expr", "calc", "apply", "astype", "cast"}},
	{"reduce", {"sum", "fold", "aggregate"}},
	{"reduce --op mean", {"mean", "average"}},
	{"reduce --op min", {"min"}},
	{"reduce --op max", {"max"}},
	{"reduce --op count", {"count"}},
	{"reduce --by", {"group", "groupby", "group-by"}},
	{"select", {"filter", "where", "query", "compress"}},
	{"top", {"topk", "nlargest", "head"}},
	{"quantile", {"percentile"}},
	{"quantile --q 0.5", {"median"}},
	{"unique", {"uniq", "distinct"}},
	{"histogram", {"hist", "bincount"}},
	{"fft", {"fourier"}},
	{"fft --axes -2,-1", {"fft2"}},
	{"ifft --axes -2,-1", {"ifft2"}},
	{"rfft --axes -2,-1", {"rfft2"}},
	{"irfft --axes -2,-1", {"irfft2"}},
	{"spectrum",
	 {"spectrogram", "specgram", "stft", "psd", "welch", "periodogram", "waterfall"}},
	{"put", {"upload", "set", "store", "push"}},
	{"get", {"download", "fetch", "cat", "pull"}},
	{"ls", {"list", "dir", "names", "ll", "sl"}},
	{"rm", {"remove", "delete", "del", "drop", "free", "unlink"}},
	{"warm", {"plan"}},
	{"status", {"info", "ps", "ping"}},
	{"stop", {"kill", "shutdown", "quit", "exit"}},
	{"--help", {"help", "hlep", "hepl", "man", "usage"}},
	{"--version", {"version"}},
};

static const char *const option_synonyms[CLI_OPTION_COUNT][MAX_SYNONYMS] = {
	[CLI_WHERE] = {"if", "filter", "condition"},
	[CLI_K] = {"n", "count", "limit"},
	[CLI_SMALLEST] = {"ascending", "lowest", "bottom", "min"},
	[CLI_INDICES] = {"index", "positions"},
	[CLI_Q] = {"quantiles", "p"},
	[CLI_DDOF] = {"correction"},
	[CLI_PER_LINE] = {"along-axis", "by-rows"},
	[CLI_OP] = {"operator", "operation", "func", "sum", "prod", "min", "max"},
	[CLI_REVERSE] = {"r", "descending", "desc", "backward"},
	[CLI_INITIAL] = {"start", "seed"},
	[CLI_DESCENDING] = {"r", "reverse", "rev", "decreasing", "rn", "nr"},
	[CLI_AXIS] = {"dim"},
	[CLI_SEGMENTS] = {"offsets"},
	[CLI_BY] = {"key", "keys", "k", "sort-by", "order-by", "group-by", "group"},
	[CLI_SKIP_MISSING] = {"skipna", "dropna", "na.rm", "na-rm", "omitnan"},
	[CLI_IGNORE_CASE] = {"f", "i", "case-insensitive", "nocase"},
	[CLI_AXES] = {"dim", "dims"},
	[CLI_SIZE] = {"n", "nfft", "nperseg", "fft-size", "length"},
	[CLI_HOP] = {"step", "stride", "hop-length", "hop-size"},
	[CLI_AVERAGE] = {"avg", "mean"},
	[CLI_SHIFT] = {"fftshift"},
	[CLI_DB] = {"decibels", "log"},
	[CLI_RATE] = {"fs", "sr", "sample-rate", "sampling-rate"},
	[CLI_FREQUENCIES] = {"freqs"},
	[CLI_ALL] = {"a", "verbose", "v", "full"},
	[CLI_PROMETHEUS] = {"metrics"},
	[CLI_FORCE] = {"f"},
	[CLI_OUTPUT] = {"o", "out", "outfile"},
	[CLI_OUT_FORMAT] = {"output-format"},
	[CLI_FORMAT] = {"input-format", "in-format"},
	[CLI_DTYPE] = {"datatype"},
	[CLI_COLUMN] = {"c", "cols", "usecols", "field", "channel"},
	[CLI_DELIMITER] = {"sep", "separator", "field-separator", "t", "d"},
	[CLI_FOOTER] = {"skipfooter"},
	[CLI_MISSING] = {"na", "na-values", "na.strings", "null"},
	[CLI_QUOTES] = {"quotechar", "quoting"},
	[CLI_DATE_ORDER] = {"dayfirst"},
	[CLI_ENCODING] = {"charset"},
	[CLI_TIMING] = {"time"},
	[CLI_DEVICE] = {"gpu"},
	[CLI_HELP] = {"h", "?"},
	[CLI_VERSION] = {"v"},
};

/* Words for what a command with the option does without it. Some are a slip or two from that
 * option, which is their opposite. */
static const char *const default_synonyms[CLI_OPTION_COUNT][MAX_SYNONYMS] = {
	[CLI_EXCLUSIVE] = {"inclusive"},
	[CLI_DESCENDING] = {"ascending", "asc", "increasing", "stable", "numeric", "numeric-sort",
			    "n", "g"},
};

/* What a word is compared with, and what to offer for each. Of two as near, the earlier wins. */
struct candidates {
	char word[64];
	size_t count;
	const char *names[CLI_OPTION_COUNT * (1 + 2 * MAX_SYNONYMS)];
	const char *meanings[CLI_OPTION_COUNT * (1 + 2 * MAX_SYNONYMS)];
};

static void add_candidate(struct candidates *candidates, const char *name, const char *meaning)
{
	candidates->names[candidates->count] = name;
	candidates->meanings[candidates->count++] = meaning;
}

/* The mere beginning of a synonym, as --in is of --increasing, says too little. */
static void add_synonyms(struct candidates *candidates, const char *const words[MAX_SYNONYMS],
			 const char *meaning)
{
	for (size_t i = 0; i < MAX_SYNONYMS && words[i]; i++) {
		size_t bytes = strlen(words[i]);
		bool may_be_misspelled = bytes >= SHORTEST_MISSPELLED_SYNONYM &&
					 bytes <= strlen(candidates->word) + 2;
		if (may_be_misspelled || strcasecmp(words[i], candidates->word) == 0)
			add_candidate(candidates, words[i], meaning);
	}
}

static const char *nearest_meaning(const struct candidates *candidates)
{
	const char *name = nearest(candidates->word, candidates->names, candidates->count);
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->names[i] == name)
			return candidates->meanings[i];
	return NULL;
}

int refuse_command(const struct command *commands, const char *word)
{
	struct candidates candidates = {0};
	snprintf(candidates.word, sizeof candidates.word, "%s", word);
	for (const struct command *command = commands; command->name; command++)
		add_candidate(&candidates, command->name, command->name);
	for (size_t i = 0; i < COUNT_OF(command_synonyms); i++)
		add_synonyms(&candidates, command_synonyms[i].words, command_synonyms[i].meant);

	const char *meant = nearest_meaning(&candidates);
	if (meant)
		return FAIL_USAGE("there is no command '%s'; did you mean 'griddle %s'?", word,
				  meant);
	return FAIL_USAGE("there is no command '%s'; see 'griddle --help'", word);
}

/* Each means an option's name, or "" for the default. */
static void list_options(const struct command *command, const char *word,
			 struct candidates *ret_candidates)
{
	const char *name = word + strspn(word, "-");
	bool is_letter_with_value = name == word + 1 && !isalpha((unsigned char)word[2]);
	*ret_candidates = (struct candidates){0};
	snprintf(ret_candidates->word, sizeof ret_candidates->word, "%.*s",
		 is_letter_with_value ? 1 : (int)strcspn(name, "="), name);

	for (enum cli_option id = 0; id < CLI_OPTION_COUNT; id++)
		if (command_has(command, id))
			add_candidate(ret_candidates, option_specs[id].name, option_specs[id].name);
	for (enum cli_option id = 0; id < CLI_OPTION_COUNT; id++) {
		if (command_has(command, id)) {
			add_synonyms(ret_candidates, option_synonyms[id], option_specs[id].name);
			add_synonyms(ret_candidates, default_synonyms[id], "");
		}
	}
}

bool lacks_second_dash(const struct command *command, const char *word)
{
	struct candidates candidates;
	list_options(command, word, &candidates);
	for (size_t i = 0; i < candidates.count; i++)
		if (strcmp(candidates.names[i], candidates.word) == 0)
			return strlen(candidates.word) > 1;
	return false;
}

int refuse_option(const struct command *command, const char *word)
{
	struct candidates candidates;
	list_options(command, word, &candidates);
	const char *meant = nearest_meaning(&candidates);

	char advice[64] = "see 'griddle --help'";
	if (meant && *meant)
		snprintf(advice, sizeof advice, "did you mean --%s?", meant);
	else if (meant)
		snprintf(advice, sizeof advice, "that is its default, so leave it out");
	else if (command)
		snprintf(advice, sizeof advice, "see 'griddle %s --help'", command->name);
	return FAIL_USAGE("%s %s no option %.*s; %s", command ? command->name : "there",
			  command ? "has" : "is", (int)strcspn(word, "="), word, advice);
}
