/* Cuts an expression into words. What they mean is left to the parser of formulas. */
#include "wording.h"

#include "proto/text/formula.h"
#include "util/charconv.h"

static const char *end_of_name(const char *at)
{
	while (is_name_character(*at))
		at++;
	return at;
}

/* Returns NULL if no date begins here. A time may follow it after a T. */
static const char *end_of_date(const char *at)
{
	for (const char *shape = "0000-00-00"; *shape; shape++, at++)
		if (*shape == '0' ? !is_digit(*at) : *at != *shape)
			return NULL;
	return *at == 'T'                             ? at + strspn(at, "TZ0123456789:.")
	       : is_name_character(*at) || *at == '.' ? NULL
						      : at;
}

static struct word word_at(const char *at, const struct word *last)
{
	const char *end = is_one_of(*at, "\"'`") ? strchr(at + 1, *at) : NULL;
	if (end)
		return (struct word){*at == '`' ? WORD_NAME : WORD_QUOTED,
				     {at, end + 1},
				     .inner = {at + 1, end}};
	end = last->kind == WORD_COMPARISON ? end_of_date(at) : NULL;
	if (end)
		return (struct word){WORD_QUOTED, {at, end}, .inner = {at, end}};

	enum word_kind kind = WORD_OTHER;
	if (is_name_character(*at)) {
		end = end_of_name(at);
		bool is_apart = !is_digit(*at) && !(last->kind && last->text.end[-1] == '.') &&
				end[strspn(end, " \t\r\n")] != '(' &&
				!(*end == '.' && is_among((struct span){at, end}, "np|numpy|"));
		kind = is_apart ? WORD_NAME : WORD_OTHER;
	} else if (is_one_of(*at, "<>") && at[1] == *at) {
		end = at + 2;
	} else if (is_one_of(*at, "<>") || (is_one_of(*at, "=!") && at[1] == '=')) {
		end = at + 1 + (at[1] == '=');
		kind = WORD_COMPARISON;
	} else {
		end = at + 1;
	}
	return (struct word){kind, {at, end}, .inner = {at, end}};
}

static int cut_into_words(struct wording *wording, const char *at)
{
	struct word word = {.text = {at, at}};
	for (;;) {
		int status = spool_append(&wording->words, &word, sizeof word, "the expression");
		if (status || (!word.kind && wording->words.used > sizeof word))
			return status;
		at = word.text.end + strspn(word.text.end, " \t\r\n");
		word = *at ? word_at(at, &word) : (struct word){.text = {at, at}};
	}
}

static int note_name(struct wording *wording, struct word *word)
{
	size_t bytes = span_bytes(word->inner);
	for (word->name = 0; word->name < wording->name_count; word->name++)
		if (strlen(wording->names[word->name]) == bytes &&
		    memcmp(wording->names[word->name], word->inner.start, bytes) == 0)
			return 0;
	if (wording->name_count == MAX_WORDING_NAMES)
		return FAIL_USAGE("the expression has over %d names", MAX_WORDING_NAMES);
	wording->names[word->name] = strndup(word->inner.start, bytes);
	return wording->names[wording->name_count++] ? 0 : FAIL("out of memory");
}

/* A code is padded to its word's length, so that the places in messages still hold. */
int wording_spell(struct wording *wording, const char *ending)
{
	struct spool *text = &wording->text;
	const char *copied = ((const struct word *)wording->words.data)->text.start;
	size_t word_count = wording->words.used / sizeof(struct word);
	text->used = 0;
	int status =
		spool_reserve(text, strlen(copied) + word_count * CHARS_BYTES + strlen(ending) + 1,
			      "the expression");
	if (status)
		return status;
	char *end = text->data;
	FOR_EACH_WORD(word, wording)
	{
		if (word->kind != WORD_QUOTED)
			continue;
		char *code = mempcpy(end, copied, (size_t)(word->text.start - copied));
		for (end = chars_from_double(code, word->code);
		     end < code + span_bytes(word->text);)
			*end++ = ' ';
		copied = word->text.end;
	}
	stpcpy(stpcpy(end, copied), ending);
	return 0;
}

/* A name is needed if the expression is wrong without it. */
static int survey(struct wording *wording)
{
	const char *names[MAX_WORDING_NAMES];
	size_t count = wording->name_count;
	memcpy(names, wording->names, sizeof names);
	unsigned result_count;
	struct error error;
	if (formula_survey(wording->text.data, names, count, wording->is_used, &result_count,
			   &error) < 0)
		return FAIL_USAGE("%s", error.message);
	if (result_count > 1)
		return FAIL_USAGE(
			"the expression has %u results, parted by commas, and a command takes one",
			result_count);
	for (size_t i = 0; i < count; i++) {
		bool is_used[MAX_WORDING_NAMES];
		names[i] = NULL;
		wording->is_needed[i] = formula_survey(wording->text.data, names, count, is_used,
						       &result_count, &error) < 0;
		names[i] = wording->names[i];
	}
	return 0;
}

int wording_read(struct wording *wording, const char *expression)
{
	int status = cut_into_words(wording, expression);
	if (status)
		return status;
	FOR_EACH_WORD(word, wording)
	{
		if (word->kind == WORD_QUOTED && !word_partner(word, -1) && !word_partner(word, 1))
			word->kind = WORD_OTHER;
		if (!status && word->kind == WORD_NAME)
			status = note_name(wording, word);
	}
	if (!status)
		status = wording_spell(wording, "");
	return status ? status : survey(wording);
}

void wording_done(struct wording *wording)
{
	for (size_t i = 0; i < wording->name_count; i++)
		free(wording->names[i]);
	spool_done(&wording->words);
	spool_done(&wording->text);
}
