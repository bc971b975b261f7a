// Names and addresses of machines, and what Asio leaves undone for a socket.
#pragma once

#include <string>

namespace voxport {

// This machine's host name; empty if it has none.
std::string machine_name();

// Whether it is an IPv4 or IPv6 address, without brackets, port or zone.
bool is_ip_address(const std::string& text);

// Keeps child processes from inheriting it.
void close_on_exec(int descriptor);

}  // namespace voxport
