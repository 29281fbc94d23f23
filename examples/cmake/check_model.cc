// Runs a model of one input and one output on every device, and compares the output with a file.
#include <libnpuhost.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

namespace {

// The library has logged the cause.
int Check(int result) {
  if (result < 0) std::exit(EXIT_FAILURE);
  return result;
}

std::vector<char> ReadAll(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    std::cerr << "cannot open " << path << "\n";
    std::exit(EXIT_FAILURE);
  }
  return {std::istreambuf_iterator<char>(file), {}};
}

generic_buffers Describe(std::vector<char>& bytes) {
  generic_buffers buffers{};
  buffers.num_buffers = 1;
  buffers.bufs[0].addr = bytes.data();
  buffers.bufs[0].size = bytes.size();
  buffers.bufs[0].type = BUFFER_MAPPED;
  return buffers;
}

std::vector<char> Run(npudev_h dev, std::vector<char>& model, std::vector<char>& input) {
  uint32_t model_id = 0;
  uint32_t output_size = 0;
  generic_buffer model_buffer = Describe(model).bufs[0];
  Check(registerNPUmodel(dev, &model_buffer, &model_id));
  Check(getNPUmodel_outputTensorSize(dev, model_id, 0, &output_size));

  std::vector<char> output(output_size);
  input_buffers inputs = Describe(input);
  output_buffers outputs = Describe(output);
  int req_id = 0;
  Check(createNPU_request(dev, model_id, &req_id));
  Check(setNPU_requestData(dev, req_id, &inputs, nullptr, &outputs, nullptr));
  Check(submitNPU_request(dev, req_id));
  Check(removeNPU_request(dev, req_id));
  return output;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: check_model MODEL.tvn INPUT.bin EXPECTED.bin\n";
    return EXIT_FAILURE;
  }
  std::vector<char> model = ReadAll(argv[1]);
  std::vector<char> input = ReadAll(argv[2]);
  const std::vector<char> expected = ReadAll(argv[3]);

  const int count = Check(getnumNPUdeviceByType(NPUCOND_TRIV2_CONN_SOCIP));
  int matches = 0;
  for (int id = 0; id < count; ++id) {
    npudev_h dev = nullptr;
    Check(getNPUdeviceByType(&dev, NPUCOND_TRIV2_CONN_SOCIP, id));
    if (Run(dev, model, input) == expected) ++matches;
    putNPUdevice(dev);
  }
  std::cout << matches << " of " << count << " devices gave the expected output\n";
  return count > 0 && matches == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
