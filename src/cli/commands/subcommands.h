/* `truesum bench`, `tune` and `info`. argv[0] is the subcommand's name; each gives an exit status.
 */
#ifndef TSUM_CLI_COMMANDS_SUBCOMMANDS_H
#define TSUM_CLI_COMMANDS_SUBCOMMANDS_H

int tsum_bench_main(int argc, char **argv);
int tsum_tune_main(int argc, char **argv);
int tsum_info_main(int argc, char **argv);

#endif
