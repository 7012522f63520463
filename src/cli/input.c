#include "cli/input.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"

enum { PIPE_BYTES = 1 << 20 };

static bool read_fully(tsum_input *input, unsigned char *buffer, size_t size, size_t *got) {
    while (*got < size && !input->ended) {
        if (!input->is_terminal) tsum_show_progress(input->position + (int64_t)*got, input->size);
        ssize_t count = read(input->fd, buffer + *got, size - *got);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return TSUM_REFUSE("%s", strerror(errno));
        input->ended = count == 0;
        *got += (size_t)count;
    }
    return true;
}

bool tsum_input_open(tsum_input *input, const char *path) {
    bool standard = strcmp(path, "-") == 0;
    *input = (tsum_input){.name = standard ? "stdin" : path, .size = -1};
    tsum_set_subject(input->name);
    input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0) return TSUM_REFUSE("%s", strerror(errno));
    input->is_terminal = isatty(input->fd);
    /* Only a hint: a larger pipe means fewer switches between the writer and us. */
    if (S_ISFIFO(status.st_mode)) (void)fcntl(input->fd, F_SETPIPE_SZ, PIPE_BYTES);
    if (S_ISREG(status.st_mode)) {
        input->origin = lseek(input->fd, 0, SEEK_CUR);
        if (input->origin >= 0 && status.st_size > input->origin)
            input->size = status.st_size - input->origin;
    }
    return read_fully(input, input->head, sizeof input->head, &input->head_size);
}

void tsum_input_close(tsum_input *input) {
    if (input->fd >= 0) (void)close(input->fd);
}

bool tsum_input_starts_with(const tsum_input *input, const char *magic) {
    for (size_t i = 0; magic[i]; i++)
        if (i == input->head_size || (magic[i] != '?' && magic[i] != (char)input->head[i]))
            return false;
    return true;
}

bool tsum_input_read(tsum_input *input, void *buffer, size_t size, size_t *got) {
    *got = 0;
    if (input->position < (int64_t)input->head_size) {
        size_t left = input->head_size - (size_t)input->position;
        *got = size < left ? size : left;
        memcpy(buffer, input->head + input->position, *got);
    }
    if (!read_fully(input, buffer, size, got)) return false;
    input->position += (int64_t)*got;
    return true;
}

bool tsum_input_peek(const tsum_input *input, int64_t ahead, void *buffer, size_t size) {
    return pread(input->fd, buffer, size, input->origin + input->position + ahead) == (ssize_t)size;
}

bool tsum_input_skip(tsum_input *input, int64_t size) {
    assert(size >= TSUM_HEAD_BYTES);
    input->position += size;
    return lseek(input->fd, input->origin + input->position, SEEK_SET) >= 0 ||
           TSUM_REFUSE("%s", strerror(errno));
}
