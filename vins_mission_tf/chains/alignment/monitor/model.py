"""The monitor's constants. An IMU's vibration is not among them, because it is measured."""

import math

from ....samples import SECOND

# The IMUs. A noise is a density: the error's standard deviation after one second.
FORCE_NOISE = 0.03  # m/s/√s: cross-axis and timing errors, which are not seen as vibration
RATE_NOISE = 1.5e-3  # rad/√s: the same for a gyro
FORCE_BIAS = 0.2  # m/s²: an uncalibrated accelerometer
FORCE_BIAS_WALK = 0.01  # m/s²/√s: it changes with the temperature and the motors' speed
RATE_BIAS = 0.03  # rad/s: a raw gyro that has not rested yet
RATE_BIAS_AFTER_REST = 2e-3  # rad/s: what a second of rest leaves, with the propellers turning
RATE_BIAS_WALK = 2e-4  # rad/s/√s: ten times a data sheet's, for a sensor that is warming up
# Sampled more slowly than this, the rotors' vibration can beat so slowly that it reads as force.
ALIASING_PERIOD = SECOND // 150
ALIASING = (0.15, 0.15, 0.55)  # √s, times a sample's noise: EuRoC's IMU, thinned to 25–100 Hz
MAX_ALIASING = 0.3  # m/s/√s: stronger vibration was broader, and aliased no more

# The aircraft, where no IMU covers it.
MANOEUVRE_NOISE = 3.0  # m/s/√s: the gate then admits 1 g for a second
TURN_NOISE = 1.5  # rad/√s: the gate then admits a flip
AUTOPILOT_ATTITUDE_ERROR = math.radians(2)  # in flight, on EuRoC and PX4 logs
BUMP_SPEED, BUMP_TIME = 1.5, SECOND // 50  # m/s: a hard touchdown stops the aircraft that quickly

# A healthy odometry.
DRIFT_NOISE = 0.025  # √s, times the speed: drift is about 1 % of the distance
ATTITUDE_WALK = math.radians(0.7)  # rad/√s: one real estimator tilts by 6° after take-off
TURN_ERROR = 0.03  # √s, times the rate of turn: a gyro's scale, or a mount that is 2° off
SCALE_ERROR = 0.1  # a monocular estimator's
MIN_TREMBLE, MAX_TREMBLE = 0.001, 0.04  # m: the range of the learnt noise of a single pose
TREMBLE_WALK = 3.0  # times that noise, each step: a noisy estimator's errors also last
SETTLING = 8 * SECOND  # for which an estimator that began in motion is noisier
MAX_ANGLE_STEP = math.radians(3.5)  # the largest healthy correction of its attitude
MAX_TILT_ERROR = math.radians(12)  # of an estimator with an IMU: twice the worst seen
MAX_DRIFT = 0.3  # m: from where it stands, or from the origin at which it restarts
RESTART_GAP = 35 * SECOND // 100  # the shortest restart of VINS leaves 0.37 s

# The test.
GATE = 4.0  # sigmas: a healthy flight must pass it at every pose
CLIP = 1.5  # sigmas: the most of one innovation that may change the velocity
FILTER_PERIOD = SECOND // 10  # covariances are dear, and a runaway is slower than this
COAST_PERIOD, COASTS = SECOND // 2, 14  # 7 s, after which a coast is too vague to accuse

# The way back.
KNOWN_VELOCITY = 0.4  # m/s: a velocity that is known better than this can judge another
MAX_BRIDGE_ERROR = 1.0  # m: the most uncertainty that one bridge may add to the frame
PROBATION = SECOND  # long enough for a fresh filter to see a 2 m/s² runaway


def max_gap(period: float) -> float:
    """A longer interval between two poses may hide a restart."""
    return max(RESTART_GAP, 2.5 * period)
