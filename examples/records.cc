// Fills nested records in a byte buffer, writes them as a compressed HDF5 compound, and reads one field back.
// Usage: records FILE
#include <hdf5.h>

#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "h5jet/record.h"

namespace {

// A layout hands out offsets in the order of declaration.
struct Point {
  h5jet::RecordLayout layout;
  std::size_t position = layout.add<float>(3);
  std::size_t charge = layout.add<std::int16_t>();
};
constexpr Point kPoint;

constexpr hsize_t kPointsPerTrack = 4;
struct Track {
  h5jet::RecordLayout layout;
  std::size_t kind = layout.add<char>();
  std::size_t energy = layout.add<double>();  // at offset 1: views need no alignment
  std::size_t points = layout.add(kPoint.layout, kPointsPerTrack);
};
constexpr Track kTrack;

constexpr hsize_t kTracks = 10000;

double energy_of(std::size_t track) { return 0.5 * static_cast<double>(track); }

std::vector<std::byte> make_tracks() {
  std::vector<std::byte> buffer(kTracks * kTrack.layout.size());
  const auto tracks = h5jet::RecordArray::over(buffer, kTrack.layout.size(), kTracks, std::endian::big).value();
  for (std::size_t i = 0; i < tracks.count(); ++i) {
    tracks[i].put<char>(kTrack.kind, i % 2 == 0 ? 'e' : 'p');
    tracks[i].put<double>(kTrack.energy, energy_of(i));
    for (std::size_t p = 0; p < kPointsPerTrack; ++p) {
      const h5jet::RecordView point = tracks[i].record(kTrack.points, kPoint.layout.size(), p);
      for (std::size_t axis = 0; axis < 3; ++axis)
        point.put<float>(kPoint.position, axis, static_cast<float>(p + axis));
      point.put<std::int16_t>(kPoint.charge, i % 2 == 0 ? -1 : 1);
    }
  }
  return buffer;
}

hid_t check(hid_t result) {
  if (result < 0) throw std::runtime_error("an HDF5 call failed");
  return result;
}

class Id {
 public:
  explicit Id(hid_t id) : id_(check(id)) {}
  Id(const Id&) = delete;
  Id& operator=(const Id&) = delete;
  ~Id() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

void write_tracks(const char* path, const std::vector<std::byte>& buffer) {
  const hsize_t axes = 3;
  const Id point(H5Tcreate(H5T_COMPOUND, kPoint.layout.size()));
  check(H5Tinsert(point, "position", kPoint.position, Id(H5Tarray_create2(H5T_IEEE_F32BE, 1, &axes))));
  check(H5Tinsert(point, "charge", kPoint.charge, H5T_STD_I16BE));
  const Id track(H5Tcreate(H5T_COMPOUND, kTrack.layout.size()));
  check(H5Tinsert(track, "kind", kTrack.kind, H5T_STD_I8BE));
  check(H5Tinsert(track, "energy", kTrack.energy, H5T_IEEE_F64BE));
  check(H5Tinsert(track, "points", kTrack.points, Id(H5Tarray_create2(point, 1, &kPointsPerTrack))));

  const hsize_t chunk = 2000;
  const Id creation(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_chunk(creation, 1, &chunk));
  check(H5Pset_shuffle(creation));
  check(H5Pset_deflate(creation, 4));
  const Id file(H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  const Id space(H5Screate_simple(1, &kTracks, nullptr));
  const Id dataset(H5Dcreate2(file, "tracks", track, space, H5P_DEFAULT, creation, H5P_DEFAULT));
  check(H5Dwrite(dataset, track, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer.data()));
  check(H5Fflush(file, H5F_SCOPE_LOCAL));
}

// Members match by name, so a record with only "energy" reads only that field, here in native byte order.
std::vector<double> read_energies(const char* path) {
  const Id field(H5Tcreate(H5T_COMPOUND, sizeof(double)));
  check(H5Tinsert(field, "energy", 0, H5T_NATIVE_DOUBLE));
  const Id file(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
  const Id dataset(H5Dopen2(file, "tracks", H5P_DEFAULT));
  std::vector<double> energies(kTracks);
  check(H5Dread(dataset, field, H5S_ALL, H5S_ALL, H5P_DEFAULT, energies.data()));
  return energies;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: records FILE");
  write_tracks(argv[1], make_tracks());
  const std::vector<double> energies = read_energies(argv[1]);
  for (std::size_t i = 0; i < energies.size(); ++i) {
    if (energies[i] != energy_of(i)) throw std::runtime_error("an energy came back changed");
  }
  std::printf("read %zu energies; the last is %g\n", energies.size(), energies.back());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "records: %s\n", error.what());
  return 1;
}
