/* Cutting the text of a formula into tokens, and saying where in it something is wrong. */
#pragma once

#include "proto/text/scalar.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NUMBER,
	TOKEN_WORD,
	TOKEN_QUOTED_NAME, /* in backquotes, within which two of them stand for one */
	TOKEN_STRING,
	TOKEN_SYMBOL /* an operator, or any other character */
};

struct token {
	enum token_kind kind;
	const char *start, *end; /* with its quotes */
};

/* Reads the token that follows `from`. On failure, *ret_token is the part of the text at fault. */
int token_read(const char *from, const char *text_end, struct token *ret_token, struct error *err);

bool token_is(struct token token, const char *spelling);

/* As strcmp, of the name that a word, a quoted name or a string stands for. */
int token_compare(struct token token, const char *name);

int token_number(struct token token, struct scalar *ret_number, struct error *err);

/* Any bytes, escaped and perhaps shortened, for a message. */
struct shown_word {
	char text[64];
};
struct shown_word word_show(const char *start, const char *end);

/* Puts the token and its place before the message. Returns the code's negative errno. */
int error_name_token(struct error *err, const char *text, struct token token);
