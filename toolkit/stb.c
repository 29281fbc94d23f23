/* The parts of stb that decode a JPEG picture, and resize any. */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#include <stb_image.h>
#include <stb_image_resize.h>
