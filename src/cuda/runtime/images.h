/* The embedded fatbins: one for each .cu file, loaded when first used. */
#pragma once

/* The build generates this, with `extern const unsigned char tsum_image_NAME[]` for each NAME.cu,
 * and TSUM_IMAGE_COUNT. */
#include "image_list.h"
