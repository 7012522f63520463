/* The embedded fatbins: one for each .cu file, loaded when first used. */
#ifndef TSUM_CUDA_RUNTIME_IMAGES_H
#define TSUM_CUDA_RUNTIME_IMAGES_H

/* The build generates this, with `extern const unsigned char tsum_image_NAME[]` for each NAME.cu,
 * and TSUM_IMAGE_COUNT. */
#include "image_list.h"

/* The major version of the nvcc that built them, or 0 if the build is CPU-only. */
extern const int tsum_images_cuda_major;

/* Such as "sm_80 sm_90 compute_90". */
extern const char tsum_images_targets[];

#endif
