target_sources(truesum_objects PRIVATE context.c driver.c geometry.c launch.c run.c scratch.c)
target_sources(truesum_objects PRIVATE walk_axes.c walk_flat.c walk_general.c walk_list.c
                                       walk_segments.c)
add_subdirectory(kernels)
target_sources(truesum_objects PRIVATE classic.c timing.c tuner.c tuning.c)
