target_sources(truesum_objects PRIVATE context.c driver.c geometry.c launch.c run.c scratch.c)
add_subdirectory(kernels)
