"""The estimator's constants. docs/monitor.md shows where each enters the filter.

Durations are in nanoseconds. A noise is a density: the error's standard deviation after one second.
An IMU's vibration is not among the constants, because it is measured.
"""

import math

from ...samples import SECOND

# The IMUs.
FORCE_NOISE = 0.03  # m/s/√s: cross-axis and timing errors, which do not show as vibration
RATE_NOISE = 1.5e-3  # rad/√s: the same for a gyro
FORCE_BIAS = 0.2  # m/s²: an uncalibrated accelerometer
FORCE_BIAS_WALK = 0.01  # m/s²/√s: it changes with the temperature and the motors' speed
RATE_BIAS = 0.03  # rad/s: a raw gyro, before its bias has been measured at rest
RATE_BIAS_AFTER_REST = 2e-3  # rad/s: what is left after a second of rest with the propellers on
RATE_BIAS_WALK = 2e-4  # rad/s/√s: ten times a data sheet's, for a sensor that is warming up
GYRO_SCALE_ERROR, GYRO_SKEW = 0.03, math.radians(3)  # a share, and rad: as in real logs
# Below 150 Hz, the rotors' vibration can alias to so low a frequency that it looks like force.
ALIASING_PERIOD = SECOND // 150
ALIASING = (0.2, 0.2, 0.5)  # √s, times a sample's noise: from EuRoC's IMU, thinned to 25–100 Hz
MAX_ALIASING = 0.3  # m/s/√s: stronger vibration has a wider spectrum, and aliases no more
ALIASED_THRUST = 1.0  # √s: rotors that spin up can pass for thrust for about a second

# The aircraft, while no IMU measures it.
MANOEUVRE_NOISE = 3.0  # m/s/√s: with this, 1 g for a second passes the gate
TURN_NOISE = 1.5  # rad/√s: with this, a flip passes the gate
UNSEEN_ACCELERATION = 5.0  # m/s²: how hard it may have sped up and slowed down again
AUTOPILOT_TILT_ERROR = math.radians(2)  # in flight, from EuRoC and PX4 logs
AUTOPILOT_HEADING_ERROR = math.radians(5)  # it may turn to its compass when our poses stop
BUMP_SPEED, BUMP_TIME = 1.5, SECOND // 50  # m/s: a hard touchdown loses this speed in this time

# A healthy odometry.
DRIFT_NOISE = 0.025  # √s, times the speed: drift is about 1 % of the distance
ATTITUDE_WALK = math.radians(0.7)  # rad/√s: one real estimator tilts by 6° after take-off
TURN_ERROR = 0.01  # √s, times the rate of turn: what a gyro's scale and skew leave over
SCALE_ERROR = 0.1  # as a share: that of a monocular estimator
MIN_JITTER, MAX_JITTER = 0.001, 0.04  # m: the noise of a single pose is learnt within this range
MIN_TREMOR, MAX_TREMOR = math.radians(0.2), math.radians(5)  # the same range for its attitude
JITTER_WALK = 3.0  # times the jitter, at each filter step: a noisy estimator also wanders more
TIME_RESOLUTION = 0.03  # s: steps of 0.1 s give that offset to about this in a brisk manoeuvre
SETTLING = 8 * SECOND  # an estimator that starts in motion is noisier for this long
MAX_ANGLE_STEP = math.radians(3.5)  # the largest correction of its attitude that is healthy
MAX_TILT_ERROR = math.radians(12)  # of an estimator with an IMU: twice the worst seen
MAX_DRIFT = 0.3  # m: from where it is parked, or from the origin at which it restarts
TIME_OFFSET, TIME_OFFSET_WALK = 0.08, 1e-3  # s and s/√s: of its stamps against an IMU's

# The test.
GATE = 4.0  # sigmas: a healthy flight must pass at every pose
ATTITUDE_GATE = 5.0  # sigmas: wider, because a gyro's noise is measured and so has no margin
CLIP = 1.5  # sigmas: only this much of one innovation may change the velocity
FILTER_PERIOD = SECOND // 10  # covariances are costly, and a runaway takes longer than this
COAST_PERIOD, COASTS = SECOND // 2, 14  # a new one this often, and this many at a time
MAX_TESTED_AGE = 7 * SECOND  # real IMUs stray too unevenly beyond this to stop a pose alone
MAX_COAST_AGE = 20 * SECOND  # a witness needs this long for a runaway of 0.1 m/s²

# The way back.
KNOWN_VELOCITY = 0.4  # m/s: a velocity that is known this well can test another
MAX_BRIDGE_ERROR = 1.0  # m: the most uncertainty that one bridged gap may add to the frame
TRIAL = SECOND  # long enough for a filter to see a 2 m/s² runaway
SUSPECT_SPEED = 1.0  # m/s: half of what that runaway gains meanwhile; a smaller misfit needs none
FIRST_TRIAL = 2 * SECOND  # a fresh filter knows neither its tilt nor its biases
MAX_UNEXPLAINED_FORCE = 1.2  # m/s²: more than a bias and an autopilot's tilt explain together
