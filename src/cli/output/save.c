#include "cli/output/save.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/readers.h"

static bool write_all(int fd, const unsigned char *bytes) {
    for (size_t done = 0; done < TRUESUM_ACC_BYTES;) {
        ssize_t count = write(fd, bytes + done, TRUESUM_ACC_BYTES - done);
        if (count < 0 && errno != EINTR) return false;
        if (count > 0) done += (size_t)count;
    }
    return true;
}

static bool write_to_device(const char *path, const unsigned char *bytes) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0) return false;
    bool ok = write_all(fd, bytes);
    return close(fd) == 0 && ok;
}

static bool replace_file(const char *path, mode_t mode, const unsigned char *bytes) {
    char temporary[PATH_MAX];
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash + 1 - path) : 0;
    if (snprintf(temporary, sizeof temporary, "%.*s.truesum-XXXXXX", folder, path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    int fd = mkstemp(temporary);
    if (fd < 0) return false;
    (void)fchmod(fd, mode); /* some file systems have no modes */
    bool ok = write_all(fd, bytes) && fsync(fd) == 0;
    if (close(fd) == 0 && ok && rename(temporary, path) == 0) return true;
    int cause = errno;
    (void)unlink(temporary);
    errno = cause;
    return false;
}

static bool have_one_extension(const char *a, const char *b) {
    const char *first = strrchr(a, '.');
    const char *second = strrchr(b, '.');
    return first && second && !strchr(first, '/') && strcmp(first, second) == 0;
}

static bool is_or_resembles_an_input(const struct stat *target, const tsum_settings *settings) {
    for (int i = 0; i < settings->file_count; i++) {
        struct stat file;
        const char *path = settings->files[i];
        int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file);
        if (!failed && file.st_dev == target->st_dev && file.st_ino == target->st_ino) return true;
        if (target->st_size > 0 && have_one_extension(path, settings->save)) return true;
    }
    return false;
}

/* `truesum --save *.csv` must not cost anyone their first file. */
static bool holds_data(const struct stat *target, const tsum_settings *settings) {
    if (!S_ISREG(target->st_mode) || access(settings->save, R_OK) != 0) return false;
    tsum_input old;
    bool data = tsum_input_open(&old, settings->save) &&
                !tsum_input_starts_with(&old, TSUM_SAVED_MAGIC, strlen(TSUM_SAVED_MAGIC)) &&
                (tsum_input_starts_with(&old, TSUM_NPY_MAGIC, strlen(TSUM_NPY_MAGIC)) ||
                 is_or_resembles_an_input(target, settings));
    tsum_input_close(&old);
    return data;
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    (void)umask(mask);
    return DEFFILEMODE & ~mask;
}

bool tsum_save(const tsum_subtotal *total, const tsum_settings *settings) {
    const char *path = settings->save;
    if (tsum_is_complex(total->type) && settings->op != TRUESUM_NORM)
        return TSUM_MISUSE("--save holds one real sum, and the input is complex");
    unsigned char bytes[TRUESUM_ACC_BYTES];
    if (!tsum_succeeded(truesum_acc_to_bytes(total->parts, bytes, sizeof bytes), path))
        return false;

    struct stat old;
    char resolved[PATH_MAX];
    bool ok = false;
    if (strcmp(path, "-") == 0)
        ok = write_all(STDOUT_FILENO, bytes);
    else if (stat(path, &old) != 0)
        ok = replace_file(path, default_mode(), bytes);
    else if (holds_data(&old, settings))
        return TSUM_MISUSE("%s: --save would overwrite this data; name another file", path);
    else if (!S_ISREG(old.st_mode))
        ok = write_to_device(path, bytes);
    else
        ok = realpath(path, resolved) && replace_file(resolved, old.st_mode & ACCESSPERMS, bytes);
    return ok || TSUM_REFUSE("%s: cannot save: %s", path, strerror(errno));
}
