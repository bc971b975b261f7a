// WebSocket by Boost.Beast. Its blocking calls cannot write while they wait to read, so this runs the asynchronous
// ones.
#pragma once

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/message.hpp>

#include "server/http/connection.h"
#include "server/http/tcp_server.h"
#include "server/http/websocket.h"

namespace voxport {

using BeastRequest = boost::beast::http::request<boost::beast::http::buffer_body>;

bool asks_for_websocket(const BeastRequest& request);

// Answers the request, with these further headers. The connection must outlive the result, and carries nothing else.
std::unique_ptr<WebSocket> accept_websocket(Connection& connection, const BeastRequest& request,
                                            const boost::beast::http::fields& headers, size_t message_bytes,
                                            const std::atomic<bool>& stopping);

}  // namespace voxport
