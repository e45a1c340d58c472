# PX4's start-up for the simulated quadrotor, with one estimator. px4.py writes flight.sh.
. px4-alias.sh
param select parameters.bson

param set MAV_TYPE 2
param set MAV_PROTO_VER 2
param set COM_RC_IN_MODE 4
param set SDLOG_MODE -1
param set COM_CPU_MAX -1
param set COM_RAM_MAX -1
param set CBRK_SUPPLY_CHK 894281
param set IMU_INTEG_RATE 200
param set IMU_GYRO_RATEMAX 200
param set MPC_XY_VEL_MAX 2.2

# The simulated sensors count as calibrated.
param set CAL_ACC0_ID 1310988
param set CAL_GYRO0_ID 1310988
param set CAL_MAG0_ID 197388
param set CAL_MAG0_PRIO 50

param set CA_ROTOR_COUNT 4
rotor() {
    param set "CA_ROTOR$1_PX" "$2"
    param set "CA_ROTOR$1_PY" "$3"
    param set "CA_ROTOR$1_KM" "$4"
    param set "PWM_MAIN_FUNC$(($1 + 1))" "$((101 + $1))"
}
rotor 0 0.16 0.16 0.03
rotor 1 -0.16 -0.16 0.03
rotor 2 0.16 -0.16 -0.03
rotor 3 -0.16 0.16 -0.03

. ./flight.sh

dataman start
simulator_mavlink start -t 127.0.0.1 "$SIMULATOR_PORT"
sensors start
manual_control start
commander start
ekf2 start
pwm_out_sim start -m sim
control_allocator start
mc_rate_control start
mc_att_control start
mc_hover_thrust_estimator start
flight_mode_manager start
mc_pos_control start
land_detector start multicopter
navigator start
mavlink start -u "$OWN_PORT" -o "$LINK_PORT" -t 127.0.0.1 -r 4000000 -m custom
mavlink boot_complete
param compare -s SDLOG_MODE -1 || logger start -b 1000 -e
if [ -n "$AGENT_PORT" ]; then
    # Loopback only.
    param set UXRCE_DDS_PTCFG 1
    uxrce_dds_client start -t udp -h 127.0.0.1 -p "$AGENT_PORT" ${DDS_NAMESPACE:+-n "$DDS_NAMESPACE"}
fi
