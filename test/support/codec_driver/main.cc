// codec_driver encode|decode: runs the cases on standard input, so that Python tests can hold the codecs against the
// registered filters. Each case and each result follows its size; a failure is an empty result.
#include <iostream>
#include <string_view>

#include "test/support/codec_driver/case.h"
#include "test/unit/codec/support.h"

int main(int argc, char** argv) try {
  using namespace h5jet::codec;
  const bool encoding = argc > 1 && std::string_view(argv[1]) == "encode";
  std::uint32_t size = 0;
  while (std::cin.read(reinterpret_cast<char*>(&size), sizeof size)) {
    Buffer serial(size);
    std::cin.read(reinterpret_cast<char*>(serial.data()), size);
    const Case test = parse_case(serial, UINT32_MAX).value();
    const auto result = encoding ? encoded(test.pipeline, test.bytes) : decoded(test.pipeline, test.bytes, test.mask);
    size = result ? result->size() : 0;
    std::cout.write(reinterpret_cast<const char*>(&size), sizeof size);
    if (result) std::cout.write(reinterpret_cast<const char*>(result->data()), size);
  }
} catch (const std::exception& error) {
  std::cerr << "codec_driver: " << error.what() << '\n';
  return 1;
}
