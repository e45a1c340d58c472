"""The part of the stand-in for MAVROS that needs mavros_msgs."""

from frames import from_yaw, swap_attitude, swap_world, yaw_of
from link import TARGET, mavlink
from mavros_msgs.msg import ExtendedState, PositionTarget, State, StatusText
from mavros_msgs.srv import MessageInterval
from ros import BEST_EFFORT, BOOT, LATCHED, time_of, xyz

TEXT_LENGTH = 49


class MavrosMessages:
    def __init__(self, ros, link):
        self._link = link
        state = ros.publisher(State, "mavros/state", LATCHED)
        extended = ros.publisher(ExtendedState, "mavros/extended_state", LATCHED)
        link.on("HEARTBEAT", lambda _: state(State(connected=True, armed=link.armed)))
        link.on(
            "EXTENDED_SYS_STATE", lambda m: extended(ExtendedState(landed_state=m.landed_state))
        )
        ros.subscribe(PositionTarget, "mavros/setpoint_raw/local", self._send_target, BEST_EFFORT)
        ros.subscribe(StatusText, "mavros/statustext/send", self._send_text, BEST_EFFORT)
        ros.serve(MessageInterval, "mavros/set_message_interval", self._set_interval)

    def _send_target(self, message):
        assert message.coordinate_frame == mavlink.MAV_FRAME_LOCAL_NED, "no other is converted"
        self._link.mav.set_position_target_local_ned_send(
            (BOOT + time_of(message)) // 1000 % 2**32,
            *TARGET,
            message.coordinate_frame,
            message.type_mask,
            *swap_world(xyz(message.position)),
            *swap_world(xyz(message.velocity)),
            *swap_world(xyz(message.acceleration_or_force)),
            yaw=yaw_of(swap_attitude(from_yaw(message.yaw))),
            yaw_rate=-message.yaw_rate,
        )

    def _send_text(self, message):
        print("To the pilot:", message.text)
        self._link.mav.statustext_send(message.severity, message.text.encode()[:TEXT_LENGTH])

    def _set_interval(self, request):
        print(f"Asked for message {request.message_id} at {request.message_rate} Hz")
        rate = request.message_rate
        interval_us = 1e6 / rate if rate > 0 else -1 if rate else 0
        self._link.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, request.message_id, interval_us)
        return MessageInterval.Response(success=True)
