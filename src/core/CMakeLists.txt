target_sources(truesum_objects PRIVATE acc.c error.c plan.c saved.c validate.c view.c)
