/* Draws the progress line from a timer's signal handler, so that it moves while we are blocked in a
 * read, a parser or the library, and costs a short command no thread. */
#include "progress.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "util/interrupt.h"
#include "util/report.h"

#define FIRST_DRAW_SECONDS 1
#define REDRAW_US 250000

/* Padding with spaces clears the line on any terminal. */
#define LINE_COLUMNS 56

static struct {
	bool running;
	uint64_t started_ns;
	/* Shared with the handlers: */
	atomic_bool drawn;
	const char *_Atomic verb;
	_Atomic uint64_t done_bytes, total_bytes;
} progress;

/* From here to progress_start, everything is safe in a signal handler, which printf is not. */

struct line {
	char text[2 * LINE_COLUMNS];
	size_t used;
};

static void line_add(struct line *line, const char *text)
{
	while (*text && line->used < LINE_COLUMNS)
		line->text[line->used++] = *text++;
}

static void line_add_number(struct line *line, const char *before, uint64_t number,
			    const char *after)
{
	char digits[sizeof "18446744073709551615"] = "";
	char *first = digits + sizeof digits - 1;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	line_add(line, before);
	line_add(line, first);
	line_add(line, after);
}

static bool line_write(struct line *line)
{
	while (line->used < LINE_COLUMNS)
		line->text[line->used++] = ' ';
	line->text[line->used++] = '\r';
	return write(STDERR_FILENO, line->text, line->used) > 0;
}

static bool in_background(void)
{
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	return foreground > 0 && foreground != getpgrp();
}

static void draw(void)
{
	uint64_t done_bytes = progress.done_bytes, total_bytes = progress.total_bytes;
	struct line line = {0};
	line_add(&line, "\rgriddle: ");
	line_add(&line, progress.verb);
	if (total_bytes) {
		line_add_number(&line, " ", 100 * done_bytes / total_bytes, "%");
		line_add_number(&line, " of ", round_up(total_bytes, MIB) / MIB, " MiB");
	} else if (done_bytes) {
		line_add_number(&line, " ", done_bytes / MIB, " MiB");
	}
	line_add_number(&line, ", ", (now_ns() - progress.started_ns) / NS_PER_S, " s");
	progress.drawn = line_write(&line);
}

static void on_timer(int number)
{
	(void)number;
	int saved = errno;
	if (!in_background())
		draw();
	errno = saved;
}

void progress_erase(void)
{
	int saved = errno;
	if (atomic_exchange(&progress.drawn, false) && !in_background())
		line_write(&(struct line){"\r", 1});
	errno = saved;
}

void progress_start(void)
{
	if (!isatty(STDERR_FILENO))
		return;
	progress.running = true;
	progress.started_ns = now_ns();
	progress_phase("reading", 0);
	report_clears_line_with(progress_erase);
	interrupt_cleans_up_with(progress_erase);

	struct sigaction tick = {.sa_handler = on_timer, .sa_flags = SA_RESTART};
	sigfillset(&tick.sa_mask);
	sigaction(SIGALRM, &tick, NULL);
	const struct itimerval timer = {.it_value.tv_sec = FIRST_DRAW_SECONDS,
					.it_interval.tv_usec = REDRAW_US};
	setitimer(ITIMER_REAL, &timer, NULL);
}

void progress_phase(const char *verb, uint64_t total_bytes)
{
	progress.done_bytes = 0;
	progress.total_bytes = total_bytes;
	progress.verb = verb;
}

void progress_advance(uint64_t bytes)
{
	progress.done_bytes += bytes;
}

void progress_yield_to(int fd)
{
	struct stat info;
	if (progress.running && (isatty(fd) || (fstat(fd, &info) == 0 && S_ISFIFO(info.st_mode))))
		progress_end();
}

void progress_end(void)
{
	if (!progress.running)
		return;
	progress.running = false;
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
	progress_erase();
}
