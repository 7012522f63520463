#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"

enum { PIPE_BYTES = 1 << 20 };

static void show_progress(const tsum_input *input, size_t pending) {
    if (!input->is_terminal)
        tsum_show_progress(input->name, input->position + (int64_t)pending, input->size);
}

static bool read_fully(tsum_input *input, unsigned char *buffer, size_t size, size_t *got) {
    while (*got < size && !input->ended) {
        show_progress(input, *got);
        ssize_t count = read(input->fd, buffer + *got, size - *got);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return TSUM_REFUSE("%s: %s", input->name, strerror(errno));
        input->ended = count == 0;
        *got += (size_t)count;
    }
    return true;
}

bool tsum_input_open(tsum_input *input, const char *path) {
    bool standard = strcmp(path, "-") == 0;
    *input = (tsum_input){.name = standard ? "stdin" : path, .size = -1};
    input->fd = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return TSUM_REFUSE("%s: %s", input->name, strerror(errno));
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

static void unmap(tsum_input *input) {
    if (input->mapping) (void)munmap(input->mapping, input->mapping_size);
    input->mapping = NULL;
}

void tsum_input_close(tsum_input *input) {
    unmap(input);
    if (input->fd >= 0) (void)close(input->fd);
}

bool tsum_input_starts_with(const tsum_input *input, const char *magic, size_t size) {
    return input->head_size >= size && memcmp(input->head, magic, size) == 0;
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

static void report_lost_mapping(int signal_number) {
    static const char message[] = "truesum: the file was truncated, or failed, while being read\n";
    (void)signal_number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(TSUM_EXIT_DATA);
}

const void *tsum_input_map(tsum_input *input, size_t size) {
    unmap(input);
    if (size < sizeof input->head || input->size - input->position < (int64_t)size) return NULL;
    int64_t start = input->origin + input->position;
    size_t slack = (size_t)(start % sysconf(_SC_PAGESIZE));
    void *mapping =
        mmap(NULL, slack + size, PROT_READ, MAP_SHARED, input->fd, start - (int64_t)slack);
    if (mapping == MAP_FAILED) return NULL;
    input->mapping = mapping;
    input->mapping_size = slack + size;
    if (lseek(input->fd, start + (int64_t)size, SEEK_SET) < 0) return NULL;
    (void)signal(SIGBUS, report_lost_mapping);
    (void)madvise(mapping, slack + size, MADV_SEQUENTIAL);
    show_progress(input, 0);
    input->position += (int64_t)size;
    return (const char *)mapping + slack;
}
