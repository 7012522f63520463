target_sources(truesum_objects PRIVATE run.c)
