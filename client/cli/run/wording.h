/* What the command must know of an expression before it can give it to the library: which names it
 * uses, and which texts and dates it compares them with. The library has no such values, so numbers
 * are put in their places. */
#pragma once

#include "text/characters.h"
#include "util/spool.h"

/* Variables, and the keywords and constants among them. */
#define MAX_WORDING_NAMES 64

enum word_kind {
	WORD_NONE,   /* stands before the first and after the last */
	WORD_NAME,   /* but not a function's */
	WORD_QUOTED, /* beside a comparison; or there a date such as 2024-03-05, which needs no
			quotes */
	WORD_COMPARISON,
	WORD_OTHER
};

struct word {
	enum word_kind kind;
	struct span text, inner; /* with and without any quotes */
	size_t name;             /* its number among the names */
	double code;             /* that stands for a quoted word */
};

struct wording {
	struct spool words;
	size_t name_count;
	char *names[MAX_WORDING_NAMES];
	bool is_used[MAX_WORDING_NAMES];   /* it may be an input */
	bool is_needed[MAX_WORDING_NAMES]; /* it must be one, being no constant either */
	struct spool text;                 /* from wording_spell */
};

#define FOR_EACH_WORD(word, wording)                                                               \
	for (struct word * (word) = (struct word *)(wording)->words.data + 1; (word)->kind;        \
	     (word)++)

static inline bool is_name_character(char byte)
{
	return is_letter(byte) || is_digit(byte) || byte == '_' || byte & 0x80;
}

/* Refuses an expression that would be wrong for any inputs. Call wording_done either way. */
int wording_read(struct wording *wording, const char *expression);

/* Sets wording->text to the expression with its codes, and `ending` after it. */
int wording_spell(struct wording *wording, const char *ending);

/* What a word is compared with on one side, -1 or 1, or NULL. */
static inline struct word *word_partner(struct word *word, int side)
{
	return word[side].kind == WORD_COMPARISON ? word + side + side : NULL;
}

/* Accepts a zeroed wording. */
void wording_done(struct wording *wording);
