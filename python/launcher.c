/* The `truesum` that a wheel puts in bin/. It runs the command, which lies in the package.
 *
 * The way from bin/ to the package depends on the Python and on how it was installed, so a run path
 * cannot give it. And auditwheel replaces a program that links a library with a slow Python script.
 */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Where packages may be, seen from the folder that holds this program. */
static const char *const package_folders[] = {
    "../lib*/python3*/*-packages", /* a virtual environment, --user, --prefix or the system */
    "..",                          /* --target */
    "../..",                       /* an unpacked wheel that an installer has linked to */
};

/* Gives a glob pattern that matches only this program's folder, with its final slash. */
static void quote_own_folder(char pattern[2 * PATH_MAX]) {
    char path[PATH_MAX];
    *pattern = '\0';
    if (!realpath((const char *)getauxval(AT_EXECFN), path)) return;
    for (const char *next = path; strchr(next, '/'); next++) {
        if (strchr("*?[\\", *next)) *pattern++ = '\\';
        *pattern++ = *next;
    }
    *pattern = '\0';
}

static void *open_library(void) {
    char folder[2 * PATH_MAX], pattern[3 * PATH_MAX];
    quote_own_folder(folder);
    for (size_t i = 0; *folder && i < sizeof package_folders / sizeof *package_folders; i++) {
        (void)snprintf(pattern, sizeof pattern, "%s%s/truesum/" LIBRARY, folder,
                       package_folders[i]);
        glob_t found;
        if (glob(pattern, 0, NULL, &found) != 0) continue;
        void *library = dlopen(found.gl_pathv[0], RTLD_LAZY);
        globfree(&found);
        return library;
    }
    return dlopen(LIBRARY, RTLD_LAZY);
}

int main(int argc, char **argv) {
    enum { CANNOT_RUN = 127 }; /* as when the loader misses a library */
    void *library = open_library();
    int (*command)(int, char **) = library ? dlsym(library, "tsum_command_main") : NULL;
    if (command) return command(argc, argv);
    (void)fprintf(
        stderr,
        "truesum: %s\nThis command needs the Python package that it came with. Link to it "
        "instead of copying it, or add the package's folder to LD_LIBRARY_PATH.\n",
        dlerror());
    return CANNOT_RUN;
}
