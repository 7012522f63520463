/* The truesum command. */
#include <stdio.h>
#include <string.h>

#include "truesum.h"

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        printf("truesum %s\n", truesum_version());
        return 0;
    }
    fputs("usage: truesum --version\n", stderr);
    return 2;
}
