target_sources(truesum_objects PRIVATE context.c driver.c geometry.c launch.c run.c scratch.c)
add_subdirectory(kernels)
target_sources(truesum_objects PRIVATE classic.c timing.c tuner.c tuning.c)
