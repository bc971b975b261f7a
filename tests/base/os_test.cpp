#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "base/os/cores.h"
#include "base/os/file_status.h"
#include "base/os/pipe.h"
#include "base/os/polling.h"
#include "base/os/process.h"
#include "base/os/signals.h"
#include "base/os/standard_streams.h"
#include "support/support.h"

namespace voxport {
namespace {

using testing::ExitedWithCode;

TEST(Descriptor, ATemporaryFileHasNoNameAndNoChildInheritsIt) {
  const TemporaryFolder folder;
  const Descriptor file = Descriptor::temporary(folder.path(), "");
  EXPECT_TRUE(fs::is_empty(folder.path()));
  EXPECT_EQ(fcntl(file.get(), F_GETFD), FD_CLOEXEC);
  file.write("abcdef", "");
  file.write_at(2, "XY", "");
  file.rewind();
  EXPECT_EQ(file.read_all(6), "abXYef");
  EXPECT_EQ(error_of([&] { Descriptor::temporary(folder / "absent", "no room"); }),
            "no room: No such file or directory");
}

TEST(Descriptor, HoldsBytesEvenIfTmpdirIsWrong) {
  const ScopedVariable folder("TMPDIR", "/no/such/folder");
  EXPECT_EQ(Descriptor::holding("abc").read_all(3), "abc");
}

TEST(Descriptor, SharedLocksKeepOutOnlyAnExclusiveOne) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("lock", "");
  const Descriptor writer = Descriptor::open(file, OpenMode::update);
  {
    const Descriptor first = Descriptor::open(file);
    EXPECT_FALSE(first.lock(LockKind::shared));
    EXPECT_FALSE(Descriptor::open(file).try_lock(LockKind::shared));
    EXPECT_EQ(writer.try_lock(LockKind::exclusive), std::errc::operation_would_block);
  }
  EXPECT_FALSE(writer.try_lock(LockKind::exclusive));
}

TEST(FileStatus, TellsTheTimeThatWasSetFromTheTimeOfTheChange) {
  const TemporaryFolder folder;
  const fs::path file = folder.write("file", "abc");
  const std::array<timespec, 2> times{{{1, 0}, {1'000'000'000, 0}}};
  ASSERT_EQ(utimensat(AT_FDCWD, file.c_str(), times.data(), 0), 0);
  const FileStatus status = FileStatus::of(file);
  EXPECT_EQ(status.size, 3);
  EXPECT_EQ(status.modified.seconds, 1'000'000'000);
  EXPECT_GT(status.changed.seconds, status.modified.seconds);
  touch(Descriptor::open(file));
  EXPECT_GE(FileStatus::of(file).modified.seconds, status.changed.seconds);
}

TEST(Sockets, SendingToAReaderThatIsGoneRaisesNoSignal) {
  auto [sender, reader] = connected_sockets();
  EXPECT_EQ(send_some(sender, "abc"), 3);
  EXPECT_FALSE(peer_has_closed(sender.get()));
  reader = Descriptor();
  EXPECT_TRUE(peer_has_closed(sender.get()));
  EXPECT_EQ(send_some(sender, "abc"), std::nullopt);
}

// Each of these three changes its process, and so runs in a child whose exit status is the result.
int write_to_full_nonblocking_output() {
  const std::string text(4'000'000, 'x');
  auto [sender, reader] = connected_sockets();
  dup2(sender.get(), STDOUT_FILENO);
  auto received = std::async(std::launch::async, &Descriptor::read_all, &reader, text.size());
  const std::error_code error = write_to(StandardStream::output, text);
  stop_sending(sender);
  return !error && received.get() == text ? 0 : 1;
}

int run_child_after_sigchld_was_ignored() {
  signal(SIGCHLD, SIG_IGN);
  take_over_signals();
  return Process("/bin/sh", {"-c", "exit 3"}, Descriptor::holding(""), {}).wait(Monitor());
}

int run_child_without_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  std::string log;
  Process shell("/bin/sh", {"-c", "cat; echo log >&2"}, Descriptor::holding("abc"),
                [&](std::string_view line) { log = line; });
  std::string output(10, 0);
  output.resize(shell.read(output, Monitor()));
  return shell.wait(Monitor()) == 0 && output == "abc" && log == "log" ? 0 : 1;
}

TEST(StandardStreams, ANonblockingOutputGetsEveryByte) {
  EXPECT_EXIT(std::_Exit(write_to_full_nonblocking_output()), ExitedWithCode(0), "");
}

TEST(Process, KeepsItsStatusIfALauncherIgnoredSigchld) {
  EXPECT_EXIT(std::_Exit(run_child_after_sigchld_was_ignored()), ExitedWithCode(3), "");
}

TEST(Process, RunsInAHostThatHasClosedItsStandardStreams) {
  EXPECT_EXIT(std::_Exit(run_child_without_standard_streams()), ExitedWithCode(0), "");
}

TEST(Process, ReadsBothStreamsHoweverMuchIsWritten) {
  const Monitor monitor;
  int lines = 0;
  std::string last;
  Process shell("/bin/sh", {"-c", "yes log | head -n 50000 >&2; printf %s \"$0\"; printf end >&2; exit 3", "a $b; c"},
                Descriptor::open("/dev/null"), [&](std::string_view line) {
                  ++lines;
                  last = line;
                });
  std::string output(100, '\0');
  output.resize(shell.read(output, monitor));
  EXPECT_EQ(output, "a $b; c");
  EXPECT_EQ(shell.wait(monitor), 3);
  EXPECT_EQ(lines, 50001);
  EXPECT_EQ(last, "end");
}

TEST(Process, LeavesAChildThatHangsWhenCancelled) {
  RecordingMonitor monitor;
  const Descriptor nothing = Descriptor::open("/dev/null");
  Process shell("/bin/sh", {"-c", "echo started >&2; exec sleep 600"}, nothing,
                [&](std::string_view) { monitor.cancel = true; });
  EXPECT_EQ(error_of([&] { shell.wait(monitor); }), "cancelled");
  EXPECT_THAT(error_of([&] { const Process absent("/no/such/program", {}, nothing, {}); }), HasSubstr("cannot run"));
}

TEST(Cores, AreThoseOfTheTightestQuotaAboveTheProcess) {
  const TemporaryFolder root;
  EXPECT_EQ(cores_within_quota(64, root.path()), 64);
  root.write("proc/self/cgroup", "0::/jobs.slice/a:b.service\n");
  root.write("sys/fs/cgroup/jobs.slice/a:b.service/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/other.slice/cpu.max", "100000 100000\n");
  EXPECT_EQ(cores_within_quota(64, root.path()), 64);
  root.write("sys/fs/cgroup/jobs.slice/cpu.max", "550000 100000\n");
  EXPECT_EQ(cores_within_quota(64, root.path()), 6);
  EXPECT_EQ(cores_within_quota(4, root.path()), 4);
  root.write("sys/fs/cgroup/jobs.slice/a:b.service/cpu.max", "20000 100000\n");
  EXPECT_EQ(cores_within_quota(64, root.path()), 1);
}

TEST(Cores, AreThoseOfAContainersQuotaInCgroupVersion1) {
  const TemporaryFolder root;
  root.write("proc/self/cgroup", "5:cpuset:/docker/1f\n4:cpu,cpuacct:/docker/1f\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cores_within_quota(64, root.path()), 64);
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(cores_within_quota(64, root.path()), 3);
}

}  // namespace
}  // namespace voxport
