trinity_library(sample_models SOURCES sample_models.cc USES trinity_model)

trinity_test(model SOURCES formats_test.cc USES trinity_sample_models)
