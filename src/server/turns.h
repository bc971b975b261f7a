// Lets a few threads work at once, and the others in the order in which they came.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/monitor.h"

namespace voxport {

class Turns {
 public:
  explicit Turns(int at_once) : at_once_(at_once) {}

  // A place in the line, which is given up when this goes.
  class Place {
   public:
    explicit Place(Turns& turns) : turns_(turns) {}
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place() { leave(); }

    // Joins the line at its end and waits for a turn. Throws if `monitor` cancels first.
    void wait(const Monitor& monitor);
    void leave();

   private:
    Turns& turns_;
  };

 private:
  int at_once_;
  std::mutex mutex_;
  std::condition_variable moved_;
  std::list<const Place*> line_;  // Those at its front have their turn.
};

}  // namespace voxport
