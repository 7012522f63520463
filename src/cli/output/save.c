/* Writes the accumulator that --save asks for. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/output/output.h"
#include "cli/readers.h"

enum { MAX_LINKS = 40 }; /* as in Linux */

static char target_path[PATH_MAX];
static char temporary_path[PATH_MAX];
static volatile sig_atomic_t has_temporary;

/* Closes the file, which is NULL if it did not open. */
static bool write_file(FILE *file, const unsigned char *bytes, bool sync) {
    if (!file) return false;
    bool ok = fwrite(bytes, TRUESUM_ACC_BYTES, 1, file) == 1 && fflush(file) == 0 &&
              (!sync || fsync(fileno(file)) == 0);
    return fclose(file) == 0 && ok;
}

/* Writes the path of `name`, as seen from the folder that holds `path`. `out` may be `path`. */
static bool path_beside(const char *path, const char *name, char out[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    size_t folder = slash && *name != '/' ? (size_t)(slash + 1 - path) : 0;
    memmove(out, path, folder);
    if (folder + (size_t)snprintf(out + folder, PATH_MAX - folder, "%s", name) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

/* Follows links to their end. realpath would fail if the file there is yet to be made. */
static bool find_target(const char *path) {
    if (!path_beside("", path, target_path)) return false;
    for (int i = 0; i <= MAX_LINKS; i++) {
        char link[PATH_MAX] = "";
        if (readlink(target_path, link, sizeof link - 1) < 0) return true;
        if (!path_beside(target_path, link, target_path)) return false;
    }
    errno = ELOOP;
    return false;
}

static void remove_temporary_and_die(int number) {
    if (has_temporary) (void)unlink(temporary_path);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static bool write_temporary(mode_t mode, const unsigned char *bytes) {
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (signal(fatal[i], remove_temporary_and_die) == SIG_IGN) (void)signal(fatal[i], SIG_IGN);
    if (!path_beside(target_path, ".truesum-XXXXXX", temporary_path)) return false;
    int fd = mkstemp(temporary_path);
    if (fd < 0) return false;
    has_temporary = true;
    (void)fchmod(fd, mode); /* some file systems have no modes */
    return write_file(fdopen(fd, "w"), bytes, true);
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

/* In `truesum --save *.csv` the name was forgotten, and the first file must not be overwritten. */
static bool holds_data(const struct stat *target, const tsum_settings *settings) {
    if (!S_ISREG(target->st_mode) || access(settings->save, R_OK) != 0) return false;
    tsum_input old;
    bool data = tsum_input_open(&old, settings->save) &&
                !tsum_input_starts_with(&old, TSUM_SAVED_MAGIC) &&
                (tsum_holds_arrays(&old) || is_or_resembles_an_input(target, settings));
    tsum_input_close(&old);
    return data;
}

static mode_t default_mode(void) {
    mode_t mask = umask(0);
    (void)umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool refuse_to_save(void) { return TSUM_REFUSE("cannot save: %s", strerror(errno)); }

bool tsum_save_begin(const tsum_ledger *ledger) {
    const tsum_settings *settings = ledger->settings;
    const tsum_subtotal *total = tsum_total_row(ledger);
    const char *path = settings->save;
    if (tsum_is_complex(total->type) && settings->op != TSUM_OP_NORM)
        return TSUM_MISUSE("--save holds one real sum, and the input is complex");
    if (ledger->columns->is_percent)
        return TSUM_MISUSE("--save holds plain numbers, and the input has percentages");
    truesum_acc acc = tsum_subtotal_to_acc(total);
    unsigned char bytes[TRUESUM_ACC_BYTES];
    if (!tsum_succeeded(truesum_acc_to_bytes(&acc, bytes, sizeof bytes))) return false;

    struct stat old;
    bool ok = false;
    if (strcmp(path, "-") == 0)
        ok = write_file(fdopen(dup(STDOUT_FILENO), "w"), bytes, false);
    else if (stat(path, &old) != 0)
        ok = errno == ENOENT && find_target(path) && write_temporary(default_mode(), bytes);
    else if (holds_data(&old, settings))
        return TSUM_MISUSE("--save would overwrite this data; name another file");
    else if (!S_ISREG(old.st_mode))
        ok = write_file(fopen(path, "w"), bytes, false);
    else
        ok = find_target(path) && write_temporary(old.st_mode & ACCESSPERMS, bytes);
    return ok || refuse_to_save();
}

void tsum_save_end(bool keep) {
    if (!has_temporary) return;
    bool kept = keep && (rename(temporary_path, target_path) == 0 || refuse_to_save());
    if (!kept) (void)unlink(temporary_path);
    has_temporary = false;
}
