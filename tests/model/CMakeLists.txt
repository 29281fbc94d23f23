trinity_library(sample_models SOURCES sample_models.cc USES trinity_model)
